"""The `kids-emu` command. Each subcommand is a thin call of a public function."""

import argparse
import os
import shlex
import sys
from collections.abc import Sequence
from importlib.metadata import version

import yaml

from .errors import InputError
from .example_files import copy_example, examples


def init(args: argparse.Namespace) -> None:
    path = copy_example(args.example, args.to, force=args.force)
    print(f"Wrote {path}. Run it with: cobaya-run {shlex.quote(str(path))}")


def plot(args: argparse.Namespace) -> None:
    from .analysis.plots import plot_chain

    table, *figures = plot_chain(args.chain, args.params, args.burn_in)
    print(table.read_text(encoding="utf-8"))
    print("Wrote", table, *figures, sep="\n  ")


def train(args: argparse.Namespace) -> None:
    from .emulation.training import train

    options = {name: getattr(args, name) for name in ("force", "workers", "timeout")}
    if emulator := train(args.config, args.output, **options):
        print(yaml.safe_dump(emulator.record, default_flow_style=None, sort_keys=False))


def parser() -> argparse.ArgumentParser:
    root = argparse.ArgumentParser(prog="kids-emu", description="Tools for kids_emu_likelihoods.")
    root.add_argument("--version", action="version", version=version(__package__))
    commands = root.add_subparsers(required=True, metavar="COMMAND")

    def command(run: object, summary: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(run.__name__, help=summary, description=summary)  # type: ignore[attr-defined]
        sub.set_defaults(run=run)
        return sub

    sub = command(init, "copy out an example yaml")
    sub.add_argument("example", nargs="?", default="quickstart", help=", ".join(examples()))
    sub.add_argument("to", nargs="?", default=".", help="a folder or a yaml file (default: here)")
    sub.add_argument("-f", "--force", action="store_true", help="replace an existing file")

    sub = command(plot, "write a chain's constraints, triangle plot and fit to the data")
    sub.add_argument("chain", help="the run's output prefix, such as chains/quickstart")
    sub.add_argument("--params", nargs="+", metavar="NAME", help="the triangle's parameters")
    sub.add_argument("--burn-in", type=float, default=0.3, help="share to drop (default: 0.3)")

    sub = command(train, "run CLASS over a design, and train an emulator on it")
    sub.add_argument("config", help="a yaml file, such as data/hmcode2016.yaml")
    sub.add_argument("-o", "--output", help="the trained file (default: the config's name, .npz)")
    sub.add_argument("-f", "--force", action="store_true", help="replace an existing file")
    sub.add_argument("--workers", type=int, help="CLASS runs at a time (default: one per core)")
    sub.add_argument("--timeout", type=float, default=600, help="seconds for one CLASS run")
    return root


def main(argv: Sequence[str] | None = None) -> None:
    args = parser().parse_args(argv)
    os.environ.setdefault("MPLBACKEND", "agg")
    try:
        args.run(args)
    except (InputError, OSError) as error:
        sys.exit(f"kids-emu: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
