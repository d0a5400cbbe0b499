"""Data frames and arrays. Under `--stub-missing` their classes are not known, so their methods go by name."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lockstep_smt.effects.domain.cells import Cell
from lockstep_smt.effects.domain.values import NONE, Value, constant, reference
from lockstep_smt.effects.library import files, rows
from lockstep_smt.effects.library.rules import rule
from lockstep_smt.effects.library.table import Row
from lockstep_smt.effects.python import changes
from lockstep_smt.effects.python.arguments import Args
from lockstep_smt.effects.python.machine import NotUnderstood

if TYPE_CHECKING:
    from lockstep_smt.effects.python.machine import Machine

PACKAGES = ("pandas", "numpy")
_PURE = Row("pure", "")
# Each gives numbers, flags or text.
_COMPUTING = frozenset(
    """abs all any argmax argmin between corr count cov cummax cummin cumprod cumsum describe diff duplicated ewm
    expanding idxmax idxmin isin isna isnull kurt mean median memory_usage notna notnull nunique pct_change prod
    quantile rank rolling round skew std sum var""".split()  # noqa: SIM905
)
# Each gives a new frame, array or container, which may hold the same items.
_SELECTING = frozenset(
    """agg apply assign astype bfill clip drop drop_duplicates dropna ffill fillna groupby head iterrows itertuples map
    max merge min mode nlargest nsmallest pivot pivot_table reindex rename resample reset_index select_dtypes
    set_index shift sort_index sort_values tail to_dict to_frame to_list tolist transpose unique
    value_counts""".split()  # noqa: SIM905
)
# Each writes the file that it is given, and gives text if it is given none.
_SAVING = frozenset(
    """save savefig stream_to_file to_csv to_excel to_feather to_html to_json to_latex to_markdown to_parquet to_pickle
    to_string to_xml tofile write_to_file""".split()  # noqa: SIM905
)
_DESTINATIONS = ("path_or_buf", "buf", "path", "excel_writer", "fname", "fp", "file")


def is_of_a_frame(name: str) -> bool:
    return name in _COMPUTING or name in _SELECTING or name in ("where", "copy", "replace")


def saved(vm: Machine, receiver: Value, name: str, args: Args) -> Value | None:
    """None unless it is one of the methods by which a library's data writes a file."""
    if name not in _SAVING or any(ref.obj.cls is dict for value in args.positional[:1] for ref in value.refs):
        return None
    contents = rows.pure(vm, _PURE._replace(returns="str"), f"frame.{name}", receiver, args)
    place = next(filter(None, (args.get(0), *map(args.keywords.get, _DESTINATIONS))), None)
    if not args.is_exact or (place is not None and any(ref.obj.cls is not None for ref in place.refs)):
        return vm.fallback(f"where `{name}` writes is not known", [receiver, *args.values()])
    if place is not None:
        files.writing(vm, place, "appends" if "mode" in args.keywords else "sets", contents)
    return contents


def method(vm: Machine, receiver: Value, name: str, args: Args) -> Value | None:
    """None if it is not a method that is known to leave all but the receiver as it is."""
    if name.startswith("to_") and (text := saved(vm, receiver, name, args)) is not None:
        return text
    if not (name in _COMPUTING or name in _SELECTING) or "out" in args.keywords or not args.is_exact:
        return None
    everything = args.after(receiver)
    result = rows.pure(vm, _PURE, f"frame.{name}", None, everything) if name in _COMPUTING else _holding(vm, everything)
    if args.keywords.get("inplace", constant(False)).constant is not False:
        changes.change(vm, receiver.on(result.deps), "changes", lambda _, cell: changes.loosened(vm, cell))
        return vm.join(result, NONE)
    return result


@rule(
    "pandas.{DataFrame,Series,concat,merge,json_normalize,DataFrame.from_dict,DataFrame.from_records}",
    "pandas.core.{frame.DataFrame,series.Series,reshape.concat.concat,reshape.merge.merge}",
    "numpy.{array,concatenate,stack,vstack,hstack,where,unique,sort}",
)
def _made(vm: Machine, args: Args) -> Value:
    if args.keywords.keys() & {"copy", "out"}:
        raise NotUnderstood("a frame or an array may share its memory with another")
    return _holding(vm, args)


def _holding(vm: Machine, args: Args) -> Value:
    """New data. Rows and columns are copied, but an object of the program's that lies in a cell is not."""
    values, seen = rows.looked_at(vm, args)
    vm.may_fail(seen.deps)
    outer = {vm.resolve(ref.obj) for value in values for ref in value.refs}
    inner = [obj for obj in seen.objects if obj not in outer and not obj.path and obj not in vm.state.heap]
    if not inner:
        return rows.result(vm, "", None, seen.deps)
    return vm.new(
        None,
        Cell(
            rest=vm.join(vm.answer(path=rows.PURE), *map(reference, inner)).on(seen.deps),
            shape=seen.deps,
            shuffled=True,
            repeats=True,
        ),
    ).on(seen.deps)


@rule(
    "numpy.{abs,absolute,all,any,arange,argmax,argmin,argsort,average,ceil,clip,cos,cumprod,cumsum,diff,exp,floor,full,"
    "isfinite,isinf,isnan,linspace,log,log10,log1p,log2,max,mean,median,min,nanmax,nanmean,nanmin,nanstd,ones,"
    "percentile,prod,quantile,radians,round,sign,sin,sqrt,std,sum,tanh,var,zeros,linalg.norm}"
)
def _computed(vm: Machine, args: Args) -> Value:
    """A second array would be the one that takes the result."""
    if "out" in args.keywords or any(ref.obj.cls not in (list, tuple) for v in args.positional[1:] for ref in v.refs):
        raise NotUnderstood("a function of NumPy's may write to one of its arguments")
    values, seen = rows.looked_at(vm, args)
    vm.may_fail(seen.deps)
    return rows.result(vm, "", None, seen.deps) if values else vm.fail()
