"""The likelihood of JLA's 740 supernovae."""

import os
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from cobaya.theory import Theory

from ...arrays import Array
from ...errors import InputError
from ...supernovae.model import BEST_FIT, NUISANCE, LightCurveModel
from ...supernovae.terms import LightCurveTerms
from ...support import options
from ...support.files import cache_folder
from ...support.gaussian import cholesky
from ...surveys.jla import MATRICES, TABLE, read_jla
from ..hooks import Assembly, last_params, packages_path
from .distances import DistanceLikelihood


class JLA(DistanceLikelihood):
    r"""The 740 supernovae of the Joint Light-curve Analysis \cite{Betoule:2014frx}."""

    path: str | None
    marginalise: list[str] | None
    covariance_at: list[float] | None
    log_det: bool

    @classmethod
    def files_read(cls, options: Mapping[str, Any]) -> list[Path]:
        """List the release's table of light curves and its covariance matrices."""
        folder = _installed(options["path"], options.get("packages_path") or packages_path())
        return [(folder or cache_folder() / "jla") / name for name in (TABLE, *MATRICES)]

    @classmethod
    def nuisance_params(cls, given: Mapping[str, Any], params: dict[str, Any]) -> dict[str, Any]:
        """Leave out the parameters that the option `marginalise` names."""
        names = given["marginalise"] or []
        if not isinstance(names, list):
            raise InputError(f"`marginalise` must be a list, such as [M, dM], not {names!r}.")
        short = [name.removeprefix("jla_") for name in NUISANCE]
        left_out = {
            options.choice("marginalise", str(n).removeprefix("jla_"), short) for n in names
        }
        return {name: p for name, p in params.items() if name.removeprefix("jla_") not in left_out}

    def get_can_support_params(self) -> Iterable[str]:
        return NUISANCE

    def join_run(self, assembly: Assembly) -> None:
        """Find the data, and download them if they are not installed."""
        super().join_run(assembly)
        self._folder = _installed(self.path, self.packages_path) or self._download()
        if self.checksum is None:  # the data have only now been downloaded
            assembly.record(self, checksum=self.files_checksum(vars(self)))

    def initialize_with_params(self) -> None:
        """Read the data, and marginalise each nuisance parameter that the run does not give."""
        # Whatever the run neither samples nor fixes is marginalised.
        marginalised = [name for name in NUISANCE if name not in self.input_params]
        with self.reporting():
            self.check_options()
            at = self.covariance_at
            if at is not None and not (isinstance(at, list) and len(at) == 2):
                raise InputError(f"`covariance_at` must be [alpha, beta], not {at!r}.")
            if at is None and not BEST_FIT.keys().isdisjoint(marginalised):
                raise InputError(
                    "α and β can be marginalised only at a fixed covariance. Add "
                    "`covariance_at: [0.141, 3.101]`, or take them out of `marginalise`."
                )
            fixed = tuple(options.number("covariance_at", x, -100, 100) for x in at) if at else None
            sample = read_jla(self._folder)
            self.model = LightCurveModel(sample, marginalised, fixed, self.log_det)  # type: ignore[arg-type]
            if not fixed:
                cholesky(sample.covariance(*BEST_FIT.values()), sample.name)
        self.z = sample.z_cmb

    def get_requirements(self) -> dict[str, Any]:
        # Cobaya asks once before the parameters are assigned, and again after.
        return {"angular_diameter_distance": {"z": self.model.z}} if hasattr(self, "model") else {}

    @property
    def data(self) -> Array:
        """The supernovae's peak B magnitudes, of shape (supernovae,)."""
        return self.model.sample.magnitude

    @property
    def covariance(self) -> Array:
        """The covariance in mag², at `covariance_at`, or else the last or published α and β."""
        return self.model.covariance(BEST_FIT | last_params(self))

    def predict(self, values: Mapping[str, float]) -> Array:
        """Model the magnitudes, with the marginalised parameters at their best fit."""
        distances = self.provider.get_angular_diameter_distance(self.model.z)
        return self.model.prediction(distances, values)

    def compressible(self, theory: Theory) -> LightCurveTerms | None:
        """Give the model as terms and weights, if `theory` supplies its distances."""
        return LightCurveTerms(self.model) if theory is self._theory else None

    # The data are those of Cobaya's own sn.jla.

    @classmethod
    def is_installed(cls, path: str, data: bool = True, **_: Any) -> bool:
        return not data or _installed(None, path) is not None

    @classmethod
    def install(cls, path: str, **settings: Any) -> bool:
        from cobaya.likelihoods.sn import JLA

        return JLA.install(path=path, **settings)

    def _download(self) -> Path:
        folder = cache_folder() / "jla"
        if not folder.exists():
            folder.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=folder.parent) as packages:
                if not self.install(packages):
                    raise InputError(
                        "The JLA data are not installed, and could not be downloaded. Run "
                        "`cobaya-install sn.jla` with a network connection, or point `path` at "
                        "a copy. kids_emu_likelihoods.JLABinned needs no download."
                    )
                with suppress(OSError):  # another process was first
                    Path(packages, "data", "sn_data", "JLA").rename(folder)
        return folder


def _installed(path: str | None, packages_path: str | None) -> Path | None:
    """The folder of the release's files: under `path`, or else wherever there is one."""
    if path is not None:
        folder = Path(str(path)).expanduser()
        return folder / "JLA" if (folder / "JLA").is_dir() else folder
    places = [(os.environ.get("KIDS_EMU_DATA"), "jla"), (packages_path, "data/sn_data/JLA")]
    return next(
        (Path(root, sub) for root, sub in places if root and Path(root, sub).is_dir()), None
    )
