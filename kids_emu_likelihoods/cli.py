"""The `kids-emu` command. Each subcommand is a thin call of a public function."""

import argparse
import logging
import os
import shlex
import sys
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path

from .errors import InputError
from .support.example_files import copy_example, examples
from .support.files import require_free
from .support.runner import ending_all_ranks, under_mpi

DISAGREEMENT = 3  # the exit status, after 1 for an error and 2 for bad usage


def init(args: argparse.Namespace) -> None:
    """Copy an example yaml, and print the command that runs it."""
    path = copy_example(args.example, args.to, force=args.force)
    runner = "kids-emu sbi" if args.example.lower().startswith("sbi") else "cobaya-run"
    print(f"Wrote {path}. Run it with: {runner} {shlex.quote(str(path))}")


def plot(args: argparse.Namespace) -> None:
    """Write a chain's table of constraints and its figures, and print the table."""
    from .analysis.plots import plot_chain

    table, *figures = plot_chain(args.chain, args.params, args.burn_in)
    print(table.read_text(encoding="utf-8"))
    print("Wrote", table, *figures, sep="\n  ")


def train(args: argparse.Namespace) -> None:
    """Train an emulator on CLASS runs, and print its errors."""
    from .analysis.training import train
    from .analysis.validation import report

    options = {name: getattr(args, name) for name in ("force", "workers", "timeout")}
    if record := train(args.config, args.output, **options):
        print(report(record["errors"]))
        for name, error in record.get("rms_chi2_error", {}).items():
            print(f"{name}: the surrogate's rms error in χ² is {error:.2g}")
        print("Wrote", args.output or Path(args.config).with_suffix(".npz"))


def validate(args: argparse.Namespace) -> None:
    """Print and plot a trained file's errors on held-out CLASS runs."""
    from .analysis.validation import report, validate

    figure = args.figure or f"{Path(args.file).name.removesuffix('.npz')}.validation.png"
    print(report(validate(args.file, figure)))
    print("Wrote", figure)


def compare(args: argparse.Namespace) -> None:
    """Compare a chain with CLASS or with another chain, and exit with 3 if they disagree."""
    from . import comparison

    names = ("samples", "output", "force", "params", "burn_in", "workers", "timeout")
    options = {name: getattr(args, name) for name in names}
    if args.second and args.full:
        raise InputError("--full runs a chain on CLASS. Give it one yaml file, and not two chains.")
    if args.second:
        result = comparison.compare_chains(args.run_file, args.second, **options)
    else:
        result = comparison.compare(args.run_file, full=args.full, **options)
    if result:
        print(result, "Wrote " + " and ".join(map(str, result.files)), sep="\n")
        if not result.passed:
            sys.exit(DISAGREEMENT)


def fisher(args: argparse.Namespace) -> None:
    """Print a run's best fit and Fisher errors, and write its proposal matrix and figure."""
    from .fisher import fisher

    forecast = fisher(args.run_file, output=args.output, force=args.force, params=args.params)
    print(forecast, "Wrote " + " and ".join(map(str, forecast.files)), sep="\n")


def nz(args: argparse.Namespace) -> None:
    """Infer realisations of n(z) from a photometric catalogue, and save them."""
    from .photometry import Catalogue, infer_nz

    output = Path(args.output or Path(args.catalogue).with_suffix(".nz.npz"))
    if output.suffix != ".npz" or output.resolve() == Path(args.catalogue).resolve():
        raise InputError(f"{output} cannot be the output. Choose a new name that ends in .npz.")
    require_free(output, force=args.force)
    names = ("realisations", "sweeps", "concentration", "seed")
    options = {name: getattr(args, name) for name in names if getattr(args, name) is not None}
    result = infer_nz(Catalogue.read(Path(args.catalogue)), progress=True, **options)
    result.save(output)
    print(
        f"{result}\nWrote {output}. Give it to a likelihood as `nz_file`, with `nz_average: all`."
    )


def sbi(args: argparse.Namespace) -> None:
    """Simulate a survey, learn its likelihood, and print the report."""
    from .sbi.pipeline import OUTPUTS, infer
    from .sbi.report import table

    logging.basicConfig(format="%(message)s")
    logging.getLogger("kids_emu").setLevel(logging.INFO)
    options = {name: getattr(args, name) for name in ("force", "workers", "timeout")}
    if record := infer(args.config, **options):
        print(table(record))
        print("Wrote", *(Path(args.config).with_suffix(f".{end}") for end in OUTPUTS), sep="\n  ")


def montepython(args: argparse.Namespace) -> None:
    """Add the likelihoods to a MontePython checkout, and run it if arguments follow."""
    from .montepython import install, run

    force = args.arguments in (["-f"], ["--force"])
    written = install(args.checkout, force=args.force or force)
    if args.arguments and not force:
        run(args.checkout, args.arguments)
    else:
        print("Wrote" if written else "Every file is there already.", *written, sep="\n  ")
        example = shlex.quote(str(Path(args.checkout, "input", "kids_emu_kv450.param")))
        print(f"Try: kids-emu montepython {shlex.quote(args.checkout)} run -p {example} -o kv450")


def parser() -> argparse.ArgumentParser:
    """Build the parser of `kids-emu`, which puts the subcommand's function in `run`."""
    root = argparse.ArgumentParser(prog="kids-emu", description="Tools for kids_emu_likelihoods.")
    root.add_argument("--version", action="version", version=version(__package__))
    commands = root.add_subparsers(required=True, metavar="COMMAND")

    def command(run: Callable[[argparse.Namespace], None], summary: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(run.__name__, help=summary, description=summary)
        sub.set_defaults(run=run)
        return sub

    sub = command(init, "copy out an example yaml")
    sub.add_argument("example", nargs="?", default="quickstart", help=", ".join(examples()))
    sub.add_argument("to", nargs="?", default=".", help="a folder or a yaml file (default: here)")
    sub.add_argument("-f", "--force", action="store_true", help="replace an existing file")

    sub = command(plot, "write a chain's constraints, triangle plot and fit to the data")
    sub.add_argument("chain", help="the run's output prefix, such as chains/quickstart")
    add_chain_options(sub)

    sub = command(compare, "check an emulator's chain against CLASS, or compare two chains")
    sub.add_argument("run_file", metavar="RUN", help="a run's yaml file, or a chain's prefix")
    sub.add_argument("second", nargs="?", metavar="CHAIN", help="the other chain's prefix")
    sub.add_argument("-n", "--samples", type=int, default=300, help="CLASS runs (default: 300)")
    sub.add_argument("--full", action="store_true", help="run a whole chain on CLASS")
    sub.add_argument("-o", "--output", help="the report's prefix (default: CHAIN.compare)")
    sub.add_argument("-f", "--force", action="store_true", help="replace an existing report")
    add_chain_options(sub)
    add_job_options(sub)

    sub = command(train, "run CLASS over a design, and train an emulator on it")
    sub.add_argument("config", help="a yaml file, such as data/hmcode2016.yaml")
    sub.add_argument("-o", "--output", help="the trained file (default: the config's name, .npz)")
    sub.add_argument("-f", "--force", action="store_true", help="replace an existing file")
    add_job_options(sub)

    sub = command(validate, "report a trained file's errors on held-out CLASS runs")
    sub.add_argument("file", help="a trained file, or a shipped physics such as hmcode2016")
    sub.add_argument("--figure", help="where to draw them (default: NAME.validation.png)")

    sub = command(fisher, "find a run's best fit, its errors and a proposal matrix")
    sub.add_argument("run_file", metavar="RUN", help="a run's yaml file")
    sub.add_argument("-o", "--output", help="the files' prefix (default: OUTPUT.fisher)")
    sub.add_argument("-f", "--force", action="store_true", help="replace existing files")
    sub.add_argument("--params", nargs="+", metavar="NAME", help="the ellipses' parameters")

    sub = command(nz, "infer realisations of n(z) from each galaxy's photometric likelihood")
    sub.add_argument("catalogue", help="a .npz file with z_edges, likelihood, bin and weight")
    sub.add_argument("-o", "--output", help="the realisations (default: CATALOGUE.nz.npz)")
    sub.add_argument("-f", "--force", action="store_true", help="replace an existing file")
    sub.add_argument("-n", "--realisations", type=int, help="how many (default: 100)")
    sub.add_argument("--sweeps", type=int, help="of the Gibbs sampler (default: 1500)")
    sub.add_argument("--concentration", type=float, help="of the Dirichlet prior (default: 1)")
    sub.add_argument("--seed", type=int, help="(default: 0)")

    sub = command(sbi, "simulate a survey, learn its likelihood, and check the posterior")
    sub.add_argument("config", help="a yaml file, such as the one of `kids-emu init sbi`")
    sub.add_argument("-f", "--force", action="store_true", help="replace existing results")
    add_job_options(sub)

    sub = command(montepython, "add the likelihoods to a MontePython checkout, and run it")
    sub.add_argument("-f", "--force", action="store_true", help="replace our files that differ")
    sub.add_argument("checkout", help="the top folder of MontePython")
    sub.add_argument("arguments", nargs=argparse.REMAINDER, help="MontePython's: run -p … -o …")
    return root


def add_chain_options(sub: argparse.ArgumentParser) -> None:
    """Add `--params` and `--burn-in` to a subcommand that reads a chain."""
    sub.add_argument("--params", nargs="+", metavar="NAME", help="the triangle's parameters")
    sub.add_argument(
        "--burn-in", type=float, help="share to drop (default: 0.3 of a whole Markov chain, else 0)"
    )


def add_job_options(sub: argparse.ArgumentParser) -> None:
    """Add `--workers` and `--timeout` to a subcommand that runs jobs in parallel."""
    sub.add_argument("--workers", type=int, help="jobs at a time (default: one per core)")
    sub.add_argument(
        "--timeout", type=float, default=600, help="seconds for one job (default: 600)"
    )


def main(argv: Sequence[str] | None = None) -> None:
    """Run `kids-emu` on `argv` or the command line. Bad input exits with a plain message."""
    args = parser().parse_args(argv)
    os.environ.setdefault("MPLBACKEND", "agg")
    try:
        if args.run not in (init, nz) and not under_mpi():
            from cobaya.mpi import set_mpi_disabled

            # Cobaya would start MPI, which is slow, and aborts on a full disk or a login node.
            set_mpi_disabled()
        with ending_all_ranks():
            args.run(args)
    except (InputError, OSError) as error:
        sys.exit(f"kids-emu: {error}")
    except Exception as error:
        from cobaya.log import LoggedError

        if not isinstance(error, LoggedError):
            raise
        sys.exit(f"kids-emu: {error}")
    except KeyboardInterrupt:
        print("kids-emu: interrupted. The same command resumes.", file=sys.stderr)
        sys.exit(130)
