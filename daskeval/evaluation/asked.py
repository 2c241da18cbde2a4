"""What the options ask for, and the plan that gathers it."""

from daskeval import metrics
from daskeval.errors import InputError
from daskeval.evaluation.judging.rules import Rule, parse_rule
from daskeval.evaluation.passes.plan import Plan, make_plan
from daskeval.evaluation.reading.by import Slicing, distinct, parse_by
from daskeval.evaluation.reading.layout import Layout
from daskeval.metrics import Request
from daskeval.metrics.evidence import Problem
from daskeval.metrics.queries import PER_QUERY
from daskeval.options.evaluate import EvaluateSpec


class Asked:
    """The options that have a grammar of their own, parsed before any data is read."""

    def __init__(self, spec: EvaluateSpec) -> None:
        self.spec = spec
        self.rules = [parse_rule(text, bool(spec.baseline)) for text in spec.gate]
        self.slicings = distinct([Slicing(), *map(parse_by, spec.by), *(rule.slicing for rule in self.rules)])
        self._chosen = [metrics.request(text) for text in spec.metric]
        self._named = [*self._chosen, *(rule.subject for rule in self.rules if isinstance(rule.subject, Request))]

    @property
    def columns(self) -> list[str]:
        spec = self.spec
        parts = [*spec.label, *spec.prediction, *spec.score, *spec.baseline, spec.weight, spec.unit, spec.query]
        parts += [name for slicing in self.slicings for name in slicing.names]
        return list(dict.fromkeys(filter(None, parts)))

    def requests(self, problem: Problem, slicing: int = 0) -> list[Request]:
        unasked = [] if self._chosen else metrics.defaults(problem)
        if slicing and problem.task == "multiclass":
            unasked = [request for request in unasked if not request.metric.each]
        return list(dict.fromkeys([*unasked, *self._named]))

    def plan(self, layout: Layout) -> Plan:
        problem = layout.problem(self.spec.n_features)
        if problem.n_features is not None and problem.task != "regression" and not layout.guessed:
            raise InputError("--n-features is for a regression's adjusted_r2. Leave it out of a classification.")
        requests = self.requests(problem)
        for request in requests:
            request.check(problem)
            if problem.weighted and request.metric.family is PER_QUERY:
                raise InputError(
                    f"{request.name} is measured per query, and takes no row weights. Leave out --weight or --query."
                )
        figures = self.spec.output is not None or (self.spec.figures and not self._chosen)
        return make_plan(layout, problem, requests, figures)

    def slicing_of(self, rule: Rule) -> int:
        return next(at for at, slicing in enumerate(self.slicings) if slicing.same_as(rule.slicing))
