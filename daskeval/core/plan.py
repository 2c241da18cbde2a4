"""The plan: the options resolved against the input's columns. It is all that a task on a worker needs to know."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from daskeval.batches import IS_REFERENCE, Column, Kind, Preview
from daskeval.core.rules import Rule, parse_rule
from daskeval.core.slicing import Slicing, distinct_slicings, parse_slicing
from daskeval.errors import InputError, suggestion
from daskeval.expressions import Operand, ValueType
from daskeval.metrics import MetricRequest, default_metrics
from daskeval.metrics.asked import asked_metrics
from daskeval.metrics.requests import implied_task
from daskeval.options.evaluate import EvaluateSpec
from daskeval.record import Record
from daskeval.results import ALL_ROWS, JOIN_COUNTS
from daskeval.spelling import DEFAULT_POSITIVE
from daskeval.statistics.terms import TermStatistic
from daskeval.tasks import NamedColumn, Task
from daskeval.tasks.detection import has_signed_classes, infer_task

# Which queries count, where judgements are given apart from the rows.
Judged = Literal["all queries", "queries with rows"]


class Plan(Record, kw_only=True):
    """What to measure, on which rows, and how. Models and slicings are known by their positions here."""

    task: Task
    asked: tuple[MetricRequest, ...] = ()  # if none is, the task's default metrics are measured
    slicings: tuple[Slicing, ...] = (Slicing(),)  # all rows together, and then each --by
    rules: tuple[Rule, ...] = ()
    baseline: int | None = None  # the model that the others are compared with
    ranks_models: bool = False
    has_reference: bool = False
    shares_input: bool = False  # the reference's rows come among the others, and a column tells which they are
    is_reference: bool = False  # these are the reference's rows
    min_rows: int = 0
    intervals: bool = False
    unit: str | None = None
    drop_missing: bool = False
    has_unretrieved: bool = False  # a null score means that its model did not retrieve the item
    judged: Judged | None = None
    na_columns: tuple[str, ...] = ()  # slicing columns in which NA and its like have turned out to mean missing
    exact: bool = False
    can_read_again: bool = False  # later passes may follow the first
    keep_scores: bool = False  # hold every score in memory and bin none, which is exact without a second pass
    overview: bool = True  # gather what a result says beyond its metrics
    figures: bool = False  # and what only its figures need
    worst: int = 0  # rows to keep
    worst_columns: tuple[Column, ...] = ()
    searched: tuple[Operand, ...] = ()  # for weak slices
    slice_depth: int = 0

    @property
    def models(self) -> range:
        return range(len(self.task.models))

    @property
    def candidates(self) -> list[int]:
        """The models that are judged."""
        return [model for model in self.models if model != self.baseline]

    def metrics(self, slicing: int = ALL_ROWS) -> list[MetricRequest]:
        """The metrics to measure in a slicing: those asked for or else the defaults, and those that gates test."""
        shown = list(self.asked) or default_metrics(self.task)
        if not self.asked and slicing != ALL_ROWS and self.task.reports_each_class:
            shown = [request for request in shown if not request.metric.per_target]  # slices x classes rows each
        if not self.asked and self.has_unretrieved:
            shown = [request for request in shown if request.metric.family.is_per_query]
        gated = [rule.metric for rule in self.rules if rule.metric]
        return list(dict.fromkeys([*shown, *gated]))

    @property
    def leading_metric(self) -> MetricRequest:
        """The first metric that was asked for, or else the one that people look at first."""
        return self.asked[0] if self.asked else max(self.metrics(), key=lambda request: request.metric.prominence)

    @property
    def shows_confusion(self) -> bool:
        """Whether the result has a confusion matrix. It takes one class a row, and a metric of predicted classes."""
        has_class_metric = any(request.metric.family.reading == "classes" for request in self.metrics())
        return has_class_metric and self.task.name in ("binary", "multiclass")

    def slicing_of(self, rule: Rule) -> int:
        return next(place for place, slicing in enumerate(self.slicings) if slicing.is_like(rule.slicing))

    def required_columns(self, with_query: bool) -> list[Column]:
        """The columns in which a row must have a value.

        Only the pass that ranks queries reads the query, unless a missing one would drop a row from the others too.
        """
        task = self.task
        columns = list(task.columns)
        for request in self.asked:
            terms = [table.term for table in request.inputs(task).tables if isinstance(table, TermStatistic)]
            columns += [column for term in terms for column in term.columns]
        if task.weight is not None:
            columns.append(Column(task.weight, Kind.NUMBER))
        if self.unit is not None:
            columns.append(Column(self.unit, Kind.ID))
        if task.query is not None and (with_query or self.drop_missing):
            columns.append(Column(task.query, Kind.ID))
        return list(dict.fromkeys(columns))

    @property
    def slice_columns(self) -> list[Column]:
        return [by.column for slicing in self.slicings for by in slicing.by]

    @property
    def side_columns(self) -> list[Column]:
        return [IS_REFERENCE] if self.shares_input else []

    @property
    def row_definition(self) -> tuple[object, ...]:
        """All that decides how a batch is read as rows. Gates and the like are left out, so a cache outlives them."""
        return (
            self.task,
            self.required_columns(with_query=False),
            self.slicings,
            self.intervals,
            self.unit,
            self.drop_missing,
            self.na_columns,
            self.has_unretrieved,
            self.shares_input and self.is_reference,
        )


def named_columns(spec: EvaluateSpec) -> list[str]:
    """The columns and patterns that the options name. It also refuses a misspelt option before any file is opened."""
    asked, slicings, rules = _parsed(spec)
    for request in [*asked, *(rule.metric for rule in rules if rule.metric)]:
        _check_has_what_it_reads(request, spec)
    names = [*spec.label, *spec.prediction, *spec.score, *spec.baseline, spec.weight, spec.unit, spec.query]
    names += [name for model in spec.added_models for name in model]
    names += [name for slicing in slicings for name in slicing.names]
    names += [*spec.worst_column, *spec.searched_columns]
    return list(dict.fromkeys(filter(None, names)))


def _check_has_what_it_reads(request: MetricRequest, spec: EvaluateSpec) -> None:
    if request.metric.reads_label and not spec.label:
        raise InputError(f"{request.name} needs the truth. Name its column with --label.")
    if request.metric.reads_model and not (spec.score or spec.prediction or request.metric.is_own):
        raise InputError(f"{request.name} needs a model. Name its output with --prediction or --score.")


def make_plan(spec: EvaluateSpec, preview: Preview) -> Plan:
    """Resolve the options against an input's column names and first rows."""
    asked, slicings, rules = _parsed(spec)
    implied = implied_task([*asked, *(rule.metric for rule in rules if rule.metric)])
    if implied == "custom" and (spec.worst or spec.find_slices):  # a row's loss needs to know classes from amounts
        implied = None
    cut_by_value = {by.name for slicing in slicings for by in slicing.by if by.column.kind is not Kind.NUMBER}
    if any(request.metric.is_own for request in asked) and has_signed_classes(spec, preview):
        spec = replace(spec, positive=DEFAULT_POSITIVE)  # so that the metric reads them as 0 and 1
    task = infer_task(spec, preview, cut_by_value, implied)
    plan = plan_for_task(spec, with_named_columns(task, asked, preview))
    searched = [Operand(name, _searched_type(name, preview)) for name in spec.searched_columns]
    return plan.replace(searched=tuple(searched), slice_depth=spec.slice_depth)


def _searched_type(name: str, preview: Preview) -> ValueType:
    found = preview.apparent_type(name) or ValueType.TEXT
    if found in (ValueType.VECTOR, ValueType.INTERVAL):
        raise InputError(
            f"--find-slices cannot cut {name!r}, which holds {found} in each row. Derive a number with --column."
        )
    return found


def with_named_columns(task: Task, asked: Sequence[MetricRequest], preview: Preview) -> Task:
    """The task with the types of what the user's own metrics read, which any saved state must remember."""
    own = [request for request in asked if request.metric.is_own]
    if not own:
        return task
    named = {}
    for request in own:
        for name in request.metric.columns:
            spelling = preview.spelling(name)
            if spelling is None:
                advice = suggestion(name, preview.columns)
                raise InputError(f"The metric {request.name} reads {name!r}, but there is no such column. {advice}")
            named[name] = spelling
    for name in [*task.label[:1], *(name for model in task.models for name in model.prediction[:1])]:
        named.setdefault(name, name)
    columns = [NamedColumn(name, spelling, preview.apparent_type(spelling)) for name, spelling in named.items()]
    return task.replace(named_columns=tuple(columns))


def plan_for_task(spec: EvaluateSpec, task: Task) -> Plan:
    """The plan for a task that is already known. It refuses a metric that the task does not have."""
    asked, slicings, rules = _parsed(spec)
    plan = Plan(
        task=task,
        asked=asked,
        slicings=slicings,
        rules=rules,
        baseline=len(task.models) - 1 if spec.baseline else None,
        ranks_models=bool(spec.model),
        has_reference=spec.has_reference,
        shares_input=spec.reference is not None,
        min_rows=spec.min_rows,
        intervals=bool(spec.intervals or spec.unit or spec.gate or len(task.models) > 1 or spec.has_reference),
        unit=spec.unit,
        drop_missing=spec.missing == "drop",
        has_unretrieved=spec.missing == "unretrieved",
        exact=spec.exact,
        overview=spec.missing != "unretrieved",
        figures=spec.missing != "unretrieved" and (spec.output is not None or (spec.figures and not asked)),
        worst=spec.worst or 0,
        worst_columns=_worst_columns(spec, task),
    )
    for request in plan.metrics():
        request.check(task)
        if plan.has_unretrieved and not request.metric.family.is_per_query:
            raise InputError(f"{request.name} needs a score in every row, which --missing unretrieved does not give.")
    check_can_rank(plan)
    plan.required_columns(with_query=False)  # which checks each formula against the columns' types
    return plan


def _worst_columns(spec: EvaluateSpec, task: Task) -> tuple[Column, ...]:
    if not spec.worst:
        return ()
    names = [*(column.name for column in task.columns), spec.weight, *spec.worst_column]
    return tuple(Column(name, Kind.RAW) for name in dict.fromkeys(names) if name)


def check_can_rank(plan: Plan) -> None:
    """Refuse a leaderboard on a metric that cannot put the models in order."""
    if not plan.ranks_models:
        return
    request = plan.leading_metric
    if request.metric.per_target and plan.task.n_classes and plan.task.reports_each_class:
        raise InputError(
            f"The first --metric ranks the models, but {request.name} has a value for each class. "
            "Put an average first, such as f1_macro."
        )
    if not request.metric.reads_model:
        raise InputError(
            f"The first --metric ranks the models, but {request.name} is the same for all. "
            "Put another first, or use model.score or model.prediction in a formula."
        )
    if not request.metric.has_order:
        raise InputError(
            f"The first --metric ranks the models, but neither a higher nor a lower {request.name} is known to be "
            f"better. Say which with --better {request.name}=higher, or put another first."
        )


def _parsed(spec: EvaluateSpec) -> tuple[tuple[MetricRequest, ...], tuple[Slicing, ...], tuple[Rule, ...]]:
    """The options that have a grammar of their own."""
    asked = asked_metrics(spec)
    rules = tuple(parse_rule(text, bool(spec.baseline), spec.has_reference, asked) for text in spec.gate)
    for rule in rules:
        if rule.subject in JOIN_COUNTS and not spec.join:
            raise InputError(f"--gate {rule.text!r} tests a count of a join. Name a table with --join.")
    slicings = distinct_slicings([Slicing(), *map(parse_slicing, spec.by), *(rule.slicing for rule in rules)])
    return asked, slicings, rules
