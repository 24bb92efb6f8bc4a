"""The settings of one curiosity term: its own, its module's and its predictor's, checked together."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, SerializeAsAny, TypeAdapter, model_validator

from deepcurio import registry
from deepcurio.curiosity import CuriosityModule
from deepcurio.errors import ConfigError
from deepcurio.options import Named, Number, Whole, merged, reject_reserved_keys, section
from deepcurio.predictors import Predictor
from deepcurio.predictors.base import PredictorOptions
from deepcurio.rewards.pairings import Pairing, pairings
from deepcurio.rewards.presets import PRESETS
from deepcurio.rewards.scaling import Scale
from deepcurio.schedule import Ramp


class NamedPredictor(Named):
    @property
    def part(self) -> type[Predictor]:
        return registry.find(Predictor, self.name, getattr(self, "mode", None))


class _TrainedPredictor(PredictorOptions, NamedPredictor):
    pass


def _parse_predictor(data: Any) -> NamedPredictor:
    data = section(data)
    predictor = registry.find(Predictor, data.get("name"), data.get("mode"))
    common = _TrainedPredictor if predictor.trained else NamedPredictor
    model = merged(common, predictor.Options)
    for key in sorted(data.keys() & PredictorOptions.model_fields.keys() - model.model_fields.keys()):
        raise ConfigError(key, f"{data['name']} trains no network, so this would change nothing. Remove it.")
    return model.model_validate(data)


def _with_default_settings(default: Any, own: Any) -> dict[str, Any]:
    """A predictor's `own` settings, and those of the `default` that it has too."""
    predictor = section(default) | section(own)
    modes = registry.shipped(Predictor).get(str(predictor["name"]), [Predictor])
    named = [part for part in modes[1:] if registry.spelling(part)["mode"] == predictor.get("mode")]
    known = {"name", *section(own), *(named or modes)[0].Options.model_fields}
    return {key: value for key, value in predictor.items() if key in known}


def _parse_weight(data: Any) -> Any:
    """By hand, since a union would report the faults of both its members."""
    return Ramp.model_validate(data) if isinstance(data, Mapping | Ramp) else _NUMBER.validate_python(data)


_NO_CURIOSITY = "none", "no", "off", "false", "null", "nothing"
_NUMBER = TypeAdapter(Number, config={"allow_inf_nan": False})


class BaseTerm(Named):
    """What a term says under either kind of agent."""

    label: Annotated[str, Field(pattern=r"^[^/\r\n]+$")] | None = None
    """The term's name in the logs, without a `/`; `null` takes `name`."""
    weight: Number = 0.1
    """The term's share in acting. 0 only watches: it logs what it would pay, and steers nothing."""

    @property
    def part(self) -> type[CuriosityModule]:
        return registry.find(CuriosityModule, self.name, getattr(self, "mode", None))

    @classmethod
    def parse(cls, data: Any) -> Self:
        data = section(data)
        if str(data.get("name", "")).lower() in _NO_CURIOSITY and data["name"]:
            remedy = "For no curiosity, write `curiosity: null`, or leave the key out."
            raise ConfigError("name", f"there is no module {data['name']!r}. {remedy}")
        module = registry.find_by_keys(CuriosityModule, data, also=PRESETS)
        reject_reserved_keys(module, cls.model_fields, "every curiosity term")
        if isinstance(predictor := data.get("predictor") or {}, str | Mapping):
            data["predictor"] = _with_default_settings(cls.default_predictor(module), predictor)
        return merged(cls, module.Options).model_validate(data)

    @classmethod
    def default_predictor(cls, module: type[CuriosityModule]) -> str | dict[str, Any]:
        return module.default_predictor


class TermOptions(BaseTerm):
    weight: Annotated[Number | Ramp, BeforeValidator(_parse_weight)] = 0.1  # type: ignore[assignment]
    """The term's share in acting, or a schedule: `{start, end, steps}`. 0 only watches and logs."""
    predictor: Annotated[SerializeAsAny[NamedPredictor], BeforeValidator(_parse_predictor)]
    """A name, or a mapping with `name` and options. Terms whose predictors are set alike share one."""
    scale: Scale = "peak"
    """Divide the reward by its largest running RMS so far, by its present running RMS, or by nothing."""
    center: bool | None = None
    """[Make the result independent](exploration.md#centering) of the reward's offset. In a run, `null` is
    `true`, except with `scale: none` and for a factor of `times`. In a wrapper it is `false`."""
    timing: Literal["recomputed", "stored"] = "recomputed"
    """Score replayed steps with the present predictor, or keep the reward that each had as it happened."""
    delay: Annotated[Whole, Field(le=10_000)] = 0
    """Pay each reward so many steps of its copy later, unless the episode ends first. It is then `stored`."""
    look_ahead: bool = False
    """Add the bonus of each action before it is tried. Only for signals that need no outcome."""
    times: str | None = None
    """Multiply the scaled reward by another term's: the label of one in the list, or a term of its own."""
    shuffle: bool = False
    """A control: each replayed step gets the reward of some other step."""

    @classmethod
    def parse(cls, data: Any) -> Self:
        data = _expand_preset(section(data))
        if data.get("delay"):
            data["timing"] = "stored"
        if data.get("look_ahead") and isinstance(data.get("predictor") or {}, str | Mapping):
            data["predictor"] = _look_ahead_predictor(data)
        return super().parse(data)

    @model_validator(mode="after")
    def _check_pairing(self) -> Self:
        if missing := Pairing(self.part, self.predictor.part).missing:
            fitting = dict.fromkeys(pairing.predictor.name for pairing in pairings([self.part]))
            problem = f"{self.name} needs {', '.join(sorted(missing))}, which {self.predictor.name} lacks."
            if ":" in self.predictor.name:
                remedy = "Return that from its `forward`, and name it in its `supplies`."
                raise ConfigError("predictor", f"{problem} {remedy}")
            if self.predictor.name in fitting:
                raise ConfigError("predictor.mode", f"{problem} Leave out `mode` and `look_ahead`.")
            raise ConfigError("predictor", f"{problem} It runs on: {', '.join(fitting) or 'none shipped'}.")
        return self

    @model_validator(mode="after")
    def _check_look_ahead(self) -> Self:
        if self.look_ahead and not Pairing(self.part, self.predictor.part).looks_ahead:
            cause = f"{self.name} on {self.predictor.name} cannot score an action before it is taken."
            raise ConfigError("look_ahead", f"{cause} Turn it off, or use rnd, disagreement or count.")
        if self.look_ahead and (self.times or self.shuffle or self.timing == "stored"):
            raise ConfigError(
                "look_ahead", "it rules out `times`, `shuffle`, `delay` and `timing: stored`. Keep one."
            )
        if self.part.steers and (
            key := next((k for k in ("times", "shuffle", "delay") if getattr(self, k)), "")
        ):
            raise ConfigError(key, f"{self.name} steers by goals, and pays no reward to change. Remove it.")
        return self


def _expand_preset(data: dict[str, Any]) -> dict[str, Any]:
    """A preset's name becomes the label of the pairing that it stands for, and of no other."""
    name = data.get("name")
    if not (isinstance(name, str) and name in PRESETS):
        return data
    preset = PRESETS[name]
    data = preset | data | {"name": preset["name"], "label": data.get("label") or name}
    if "predictor" in preset and isinstance(own := data["predictor"] or {}, str | Mapping):
        data["predictor"] = _with_default_settings(preset["predictor"], own)
        for key, value in preset["predictor"].items():
            if (given := data["predictor"].get(key)) != value:
                remedy = f"Set {value!r}, or call the term {preset['name']}, which takes others."
                raise ConfigError(f"predictor.{key}", f"with {given!r} this would not be {name}. {remedy}")
    return data


def _look_ahead_predictor(data: dict[str, Any]) -> dict[str, Any]:
    """The term's predictor, in its mode that needs no outcome unless the term names another."""
    module = registry.find_by_keys(CuriosityModule, data, also=PRESETS)
    predictor = _with_default_settings(module.default_predictor, data.get("predictor") or {})
    modes = registry.shipped(Predictor).get(str(predictor["name"]), ())
    return next((registry.spelling(part) for part in modes if part.foresees), {}) | predictor
