"""The `deepcurio` command. Each subcommand imports what it needs, so that `--help` is instant."""

import argparse
import gc
import logging
import sys
from collections.abc import Sequence
from pathlib import Path

from deepcurio.errors import ConfigError, DiskFull, Terminated


def main(argv: Sequence[str] | None = None) -> int:
    """Exit codes: 0 done, 1 a seed, the run or a check failed, 2 bad input, 130 Ctrl-C, 143 SIGTERM."""
    parser = _parser()
    args, strays = parser.parse_known_args(argv)  # Overrides may stand on both sides of an option.
    trains = args.command in ("train", "study")
    if strays and (not hasattr(args, "overrides") or any(stray.startswith("-") for stray in strays)):
        parser.error(f"unrecognized arguments: {' '.join(strays)}")
    args.overrides = [*getattr(args, "overrides", ()), *strays]
    sys.path.append(str(Path.cwd()))  # For "my_file:MyClass". Last, so that it shadows no package.
    gc.set_threshold(100_000)  # Imports make many objects, and no garbage.
    try:
        return args.run(args)
    except ConfigError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except DiskFull as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except (KeyboardInterrupt, Terminated) as stop:
        print("Interrupted." + " The same command resumes the run." * trains, file=sys.stderr)
        return 143 if isinstance(stop, Terminated) else 130


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="deepcurio", description="Computational curiosity, many seeds at once."
    )
    commands = parser.add_subparsers(dest="command", required=True)

    train = commands.add_parser("train", help="train all seeds of a config, or resume them")
    train.add_argument("--config", required=True, metavar="FILE", help="a YAML file, or a shipped name")
    train.add_argument("--out", metavar="DIR", help="the run folder (default: the config's own, under runs/)")
    _add_restart_flags(train)
    train.add_argument("overrides", nargs="*", metavar="key.path=value", help="read as YAML")
    train.set_defaults(run=_train)
    evaluate = commands.add_parser("evaluate", help="play evaluation episodes with a run's last weights")
    evaluate.add_argument("folder", metavar="RUN")
    evaluate.add_argument("--episodes", type=int, default=20, metavar="N", help="per seed (default: 20)")
    evaluate.add_argument(
        "--max-steps", type=int, metavar="N", help="default: the run's evaluation.max_steps"
    )
    evaluate.add_argument("--video", action="store_true", help="also save an episode as a GIF in the folder")
    evaluate.add_argument("--seed", type=int, help="whose episode to save (default: the first)")
    evaluate.set_defaults(run=_evaluate)
    study = commands.add_parser("study", help="run, or resume, all runs of a study and write its report")
    study.add_argument("--config", required=True, metavar="FILE", help="a YAML file, or a shipped name")
    study.add_argument("--out", metavar="DIR", help="the study's folder (default: its name, under runs/)")
    study.add_argument("--backend", default="local", metavar="local|ray|slurm", help="default: local")
    study.add_argument("--workers", type=int, metavar="N", help="runs at once (default: fill the machine)")
    study.add_argument("--address", help="of a Ray cluster (default: a local instance)")
    _add_restart_flags(study)
    study.add_argument("overrides", nargs="*", metavar="key.path=value", help="such as base.steps=5000")
    study.set_defaults(run=_study)
    report = commands.add_parser("report", help="compare runs and studies on one page")
    report.add_argument("folders", nargs="+", metavar="RUN_OR_STUDY")
    report.add_argument("--out", metavar="DIR", help="default: the one folder given, or else runs/")
    report.add_argument("--score", metavar="METRIC", help="default: the study's, or the evaluation return")
    report.add_argument("--lower-is-better", action="store_true", help="of --score")
    report.add_argument(
        "--figures", metavar="FILE", help="YAML with labels, order, width and style (default: the study's)"
    )
    report.set_defaults(run=_report)
    check = commands.add_parser("check", help="try a part or an environment of your own on a few short runs")
    check.add_argument("target", metavar="my_file:Part", help="a class, or an environment's id")
    check.add_argument("overrides", nargs="*", metavar="key.path=value", help="such as env.id=Acrobot-v1")
    check.set_defaults(run=_check)
    figures = commands.add_parser("bandit-figures", help="draw the paper's figures and test its claims")
    figures.add_argument("runs", nargs="+", metavar="RUN", help="traced runs on the Curiosity Bandit")
    figures.add_argument("--out", default="runs/figures", metavar="DIR", help="default: %(default)s")
    figures.set_defaults(run=_bandit_figures)
    commands.add_parser("list", help="show environments, predictors, modules and configs").set_defaults(
        run=_list
    )
    return parser


def _add_restart_flags(command: argparse.ArgumentParser) -> None:
    flags = command.add_mutually_exclusive_group()
    flags.add_argument(
        "--fresh", action="store_true", help="start again, and keep the old folder as DIR.old1"
    )
    flags.add_argument(
        "--same-code", action="store_true", help="my edits change no result: keep what is done"
    )


def _show_log() -> None:
    log = logging.getLogger("deepcurio")
    log.handlers = [logging.StreamHandler()]
    log.setLevel(logging.INFO)


def _train(args: argparse.Namespace) -> int:
    gc.disable()
    from deepcurio.training.launch import train

    gc.freeze()  # No collection then looks at the libraries' objects, not even the one at the exit.
    gc.enable()
    _show_log()
    run = train(args.config, args.out, args.overrides, fresh=args.fresh, same_code=args.same_code)
    from deepcurio.analysis.summary import summary  # Only now, since it needs pandas.

    print(summary(run))
    return int(run.info["status"] != "finished")


def _study(args: argparse.Namespace) -> int:
    from deepcurio.analysis.summary import report_summary
    from deepcurio.studies.launch import study
    from deepcurio.training.stopping import raising_on_sigterm

    _show_log()
    with raising_on_sigterm():
        report = study(
            args.config,
            args.out,
            args.overrides,
            args.backend,
            args.workers,
            args.address,
            fresh=args.fresh,
            same_code=args.same_code,
        )
    print(report_summary(report))
    return int((report.gaps["status"] != "finished").any() or bool(report.failures))


def _check(args: argparse.Namespace) -> int:
    from deepcurio.training.check import check

    logging.getLogger("deepcurio").addHandler(logging.NullHandler())  # The checks report what matters.
    faults = []
    for name, fault in check(args.target, args.overrides):
        print(f"{name}: {f'FAILED: {fault}' if fault else 'ok'}", flush=True)
        faults.append(fault)
    return int(any(faults))


def _report(args: argparse.Namespace) -> int:
    from deepcurio.analysis.figure_options import with_styles_read
    from deepcurio.analysis.report import report
    from deepcurio.analysis.summary import report_summary
    from deepcurio.settings import yaml_text

    figures = yaml_text.parse(Path(args.figures), args.figures) if args.figures else None
    if not isinstance(figures, dict | None):
        raise ConfigError(
            "--figures", f"{args.figures} holds no settings. Write keys, such as `width: 8.5cm`."
        )
    figures = figures and with_styles_read(figures, Path(args.figures).parent)
    result = report(args.folders, args.out, args.score, args.lower_is_better, figures)
    print(report_summary(result))
    return int(bool(result.failures))


def _evaluate(args: argparse.Namespace) -> int:
    from deepcurio.analysis.summary import evaluation_summary
    from deepcurio.training.trained_run import load_run

    run = load_run(args.folder)
    print(evaluation_summary(run, run.evaluate(args.episodes, args.max_steps)))
    if args.video:
        try:
            print(f"Video: {run.record(args.seed, args.max_steps)}")
        except OSError as error:
            raise ConfigError(
                "--video", f"cannot write to {run.path} ({error.strerror}). Copy the run."
            ) from error
    return 0


def _bandit_figures(args: argparse.Namespace) -> int:
    from deepcurio.analysis.bandit_figures import BanditRun, claims_table, draw_figures
    from deepcurio.analysis.run import load_run

    runs = [BanditRun(load_run(path)) for path in args.runs]
    try:
        files = draw_figures(runs, Path(args.out))
    except OSError as error:
        raise ConfigError("--out", f"cannot write to {args.out} ({error.strerror}). Name another.") from error
    print(claims_table(runs), "", *files, sep="\n")
    return 0


def _list(args: argparse.Namespace) -> int:
    from deepcurio.settings.catalogue import catalogue

    print(catalogue())
    return 0
