from collections import Counter

from tests.oracle.programs import random_program, truth_of


def test_a_seed_gives_one_program_and_it_compiles():
    for seed in range(100):
        source = random_program(seed)
        compile(source, f"seed {seed}", "exec")
        assert source == random_program(seed)


def test_programs_run_and_both_kinds_are_common(tmp_path):
    truths = Counter()
    for seed in range(16):
        path = tmp_path / f"program_{seed}.py"
        path.write_text(random_program(seed))
        truths[truth_of(path, 3)] += 1
    assert set(truths) == {"confluent", "divergent"}
    assert min(truths.values()) >= 4
