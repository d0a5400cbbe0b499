"""Declare a graph, watch its race with real callables, and run it with the fix: `python examples/run_plan.py`."""

from lockstep_smt import Orchestrator, execute, runbook

plan = (
    Orchestrator("support")
    .channel("notes", "append")
    .agent("billing", reads=["ticket"], writes=["notes"])
    .agent("orders", reads=["ticket"], writes=["notes"])
    .agent("respond", reads=["notes"], writes=["reply"])
    .analyze()
)


async def orders(state):
    return {"notes": [f"order {state['ticket']} shipped"]}


agents = {
    "billing": lambda state: {"notes": ["refund due"]},
    "orders": orders,
    "respond": lambda state: {"reply": ", ".join(state["notes"])},
}

runbook(plan)
for apply_fix in (False, True):
    outcomes = execute(plan, agents, {"ticket": 7}, seed=0, apply_fix=apply_fix).outcomes
    print(f"apply_fix={apply_fix}:", sorted(state["reply"] for state in outcomes))
