"""The description of an emulator to train."""

from collections.abc import Mapping
from dataclasses import dataclass

from ..cosmology.background import Background
from ..cosmology.boltzmann import K_MAX
from ..cosmology.parameters import (
    AMPLITUDES,
    FEEDBACK,
    equivalents,
    fixed,
    require_unambiguous,
    without,
)
from ..errors import InputError
from ..support import options
from .design import LOGARITHMIC, design
from .physics import Physics, Ranges, within

KEYS = ("extra_args", "defaults", "ranges", "bounds", "regions", "train", "test")
MOST_INPUTS = 20
MOST_POINTS = 20_000


@dataclass(frozen=True)
class TrainingConfig:
    """What to emulate, and from how many CLASS runs in each region."""

    physics: Physics
    sizes: Mapping[str, Mapping[str, int]]  # by region, for "train" and "test"

    @classmethod
    def parse(cls, name: str, content: object) -> "TrainingConfig":
        """Check the `content` of a training yaml, and build the config of the physics `name`."""
        given = options.mapping("the config", content, KEYS)
        extra_args = {K_MAX: 40} | options.mapping("extra_args", given.get("extra_args"))
        options.choice("non_linear", extra_args.get("non_linear"), ("halofit", "hmcode"))
        options.number(K_MAX, extra_args[K_MAX], 5, 500)

        regions, sizes = {}, {}
        whole = {split: given[split] for split in ("train", "test") if split in given}
        if bool(whole) == bool(given.get("regions")):
            raise InputError("Give the numbers of runs, `train` and `test`, or else `regions`.")
        for label, entry in options.mapping(
            "regions", given.get("regions") or {"all": whole}
        ).items():
            region = options.mapping(label, entry, ("ranges", "train", "test"))
            regions[str(label)] = _region(_ranges(given.get("ranges")), region.get("ranges"))
            sizes[str(label)] = {
                split: options.integer(f"{label}: {split}", region.get(split), 1, MOST_POINTS)
                for split in ("train", "test")
            }
        defaults = options.mapping("defaults", given.get("defaults"))
        derived = Background.from_params({}).derived()
        bounds = _ranges(options.mapping("bounds", given.get("bounds"), derived))
        config = cls(Physics(name, extra_args, regions, defaults, bounds), sizes)
        config._require_consistent()
        return config

    def _require_consistent(self) -> None:
        physics = self.physics
        for label, ranges in physics.regions.items():
            require_unambiguous([*ranges, *physics.extra_args])
            if len(ranges) != len(physics.inputs) + 1 or not set(physics.inputs) < set(ranges):
                raise InputError(
                    f"Region {label} needs a range for each of {', '.join(physics.inputs)}, "
                    f"and for one of {', '.join(AMPLITUDES)}."
                )
        options.mapping(
            "defaults", physics.defaults, [n for i in physics.inputs for n in equivalents(i)]
        )
        options.integer("the number of inputs", len(physics.inputs), 1, MOST_INPUTS)
        if set(physics.inputs) <= {"n_s", *FEEDBACK}:
            raise InputError(
                "Give a range to a parameter that changes the transfer function, such as omega_cdm."
            )
        # The trend has two terms for each input and the amplitude, and must not use up the data.
        fewest = 4 * (len(physics.inputs) + 2)
        if cut := set(physics.bounds) & set(physics.inputs):
            raise InputError(f"{cut.pop()} has a range. Narrow that, and remove it from `bounds`.")
        total = sum(len(self.points(region, "train")) for region in self.sizes)
        if not fewest <= total <= MOST_POINTS:
            raise InputError(
                f"`train` adds up to {total}, and must be from {fewest} to {MOST_POINTS}."
            )
        for region in self.sizes:
            if not self.points(region, "test"):
                raise InputError(f"`bounds` leaves region {region} no test point. Raise `test`.")

    def points(self, region: str, split: str) -> list[dict[str, float]]:
        """List a region's points for the `split` "train" or "test", less what the bounds cut."""
        ranges, size = self.physics.regions[region], self.sizes[region][split]
        points = design(ranges, size, f"{region} {split}", to_edges=split == "train")
        return [point for point in points if within(self.physics.bounds, self._derived(point))]

    def _derived(self, point: Mapping[str, float]) -> dict[str, float]:
        return Background.from_params(fixed({**self.physics.extra_args, **point})).derived()


def _region(shared: Ranges, own: object) -> dict[str, tuple[float, float]]:
    """A region's box. A single number holds one of the `shared` ranges fixed there."""
    own = options.mapping("ranges", own)
    held = {
        name: (options.number(name, value, *shared[name]),) * 2
        for name, value in own.items()
        if name in shared and isinstance(value, int | float)
    }
    return {**shared, **_ranges(without(own, held)), **held}


def _ranges(given: object) -> dict[str, tuple[float, float]]:
    ranges = {
        n: options.interval(n, limits) for n, limits in options.mapping("ranges", given).items()
    }
    for name, (low, high) in ranges.items():
        if name in LOGARITHMIC and low * high <= 0:
            raise InputError(f"The range of {name} must not reach zero.")
    return ranges
