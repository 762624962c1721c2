"""A whole run of the preset tiny on tokenised Multi30k: its time, its BLEU, and a picture of one against the other."""

from pathlib import Path

from tests.bench import plot
from tests.bench.lines import write_lines
from tests.bench.measure import Argument, ferry, note
from tests.bench.setting import Setting, Table
from tests.peers import ROOT


def bleu(setting: Setting, model: str, name: str) -> float:
    def text(language: str) -> Path:
        lines = (setting.data / f"multi30k/tok/{name}.{language}").read_text("utf-8").split("\n")[:-1]
        return write_lines(setting.scratch / language, lines[: 10 if setting.quick else None])

    output = setting.scratch / "output"
    ferry("translate", "-model", model, "-src", text("en"), "-output", output)
    return ferry("score", "-pred", output, "-ref", text("de"), "-tokenize", "none").number(r"BLEU = ([\d.]+)")


def tiny(setting: Setting) -> Table:
    corpus, data = setting.data / "multi30k/tok", setting.scratch / "data"
    text: list[Argument] = ["-train_src", corpus / "train.en", "-train_tgt", corpus / "train.de"]
    text += ["-valid_src", corpus / "val.en", "-valid_tgt", corpus / "val.de"]
    ferry("preprocess", *text, "-subword_size", 8000, "-share_vocab", "-save_data", data)

    # Saving at every validation gives the picture its points, and changes no weight.
    every = 2 if setting.quick else 400
    options: list[Argument] = ["-seed", setting.seed, "-save_checkpoint_steps", every]
    options += ["-train_steps", 4, "-batch_size", 500] if setting.quick else []
    run = ferry("train", "-preset", "tiny", "-data", data, "-save_model", setting.scratch / "m", *options)

    saves = run.matches(r"Saving checkpoint (.*_step_(\d+)\.pt)")
    scores = {match[1]: (seconds / 60, bleu(setting, match[1], "val")) for seconds, match in saves}
    minutes, bleus = zip(*scores.values(), strict=True)
    picture = (setting.cache if setting.quick else ROOT / "docs/images") / "tiny.svg"
    axis = plot.Axis(f"minutes on {setting.machine.cores} cores", minutes)
    picture.write_text(plot.draw(axis, plot.Panel("BLEU on Multi30k's val", [plot.Curve("tiny", plot.BLUE, bleus)])))
    note(f"Drew {picture}")

    best = run.matches(r"Translate with .* -model (.*)")[-1][1][1]
    figures = (run.seconds / 60, scores[best][1], bleu(setting, best, "test_2016_flickr"))
    return Table(("Seed", "Minutes", "`val`", "Test set"), [(str(setting.seed), *(f"{x:.2f}" for x in figures))])
