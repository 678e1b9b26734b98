"""No edit, undo, rename or kill loses finished work."""

import resource
import shutil
import signal
from pathlib import Path

import pytest

import minrisk
from in_process import CONFIG, configure, run, to_do, trained
from minrisk.errors import UserError
from minrisk.shipping.export import to_ctranslate2
from minrisk.storage import read_json
from tiny_models import transformers_folder
from toys import write_corpus

MODEL = Path("results/runs/mrt/seed-1/model")
REWARD = "def score(found, expected):\n    return [len(x) for x in found]\n"
OWN = "runs: {mrt: {objective: {reward: 'own:score'}}}"


def content(folder=MODEL):
    return {x.relative_to(folder): x.read_bytes() for x in folder.rglob("*") if x.is_file()}


def log_of(name):
    return Path(f"results/runs/{name}/seed-1/training.log").read_text()


def rename(old, new):
    Path("config.yaml").write_text(Path("config.yaml").read_text().replace(old, new))


def test_a_setting_that_fails_leaves_the_model_and_its_undo_trains_nothing(finished):
    before = content()
    configure("runs: {mrt: {max_length: 2}}")
    with pytest.raises(UserError, match="max_length"):
        run()
    assert content() == before
    configure()
    assert run() == [] and content() == before


def test_a_broken_reward_leaves_the_model(finished):
    Path("own.py").write_text(REWARD)
    configure(OWN)
    assert trained() == ["mrt"]
    before = content()
    Path("own.py").write_text(REWARD.replace("len(x)", "len(x) / 0"))
    with pytest.raises(UserError, match="ZeroDivisionError"):
        run()
    assert content() == before
    Path("own.py").write_text(REWARD)
    assert run() == []


def test_the_undo_of_a_setting_that_trained_brings_the_first_model_back(finished):
    before = content(MODEL.parent)
    configure("runs: {mrt: {steps: 1}}")
    assert trained() == ["mrt"] and content(MODEL.parent) != before
    configure()
    assert run() == [] and content(MODEL.parent) == before


def test_a_forced_job_on_a_full_disk_leaves_the_old_model_until_a_new_one_is_whole(finished):
    def fill_the_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    model = Path("results/runs/mle/seed-1/model")
    before = content(model)
    with pytest.raises(UserError, match=r"too large: .*checkpoints/step-"):
        run(forced=["pretrain"], before=fill_the_disk)
    assert content(model) == before and run() == []
    assert trained(forced=["pretrain"]) == ["mle", "mrt"]
    assert content(model) != before and "resuming" not in log_of("mle")
    assert len(list(Path("results/store/pretrain").glob("*/model"))) == 2


def test_a_forced_run_that_was_killed_resumes_without_the_flag(finished):
    run(forced=["pretrain"], kill="step-000000004.safetensors")
    assert trained() == ["mle", "mrt"] and "resuming from step 2" in log_of("mle")


def test_a_kill_then_a_typo_then_its_undo_resumes(fresh):
    run("mle", kill="step-000000006.safetensors")
    configure("runs: {mle: {steps: 600}}")
    run("mle", kill="step-000000004.safetensors")
    configure()
    assert trained("mle") == ["mle"] and "resuming from step 4" in log_of("mle")
    assert not Path("results/runs/mle/seed-1/checkpoints").exists()


def test_a_first_test_set_does_not_give_the_held_out_pairs_back(fresh):
    without = CONFIG | {
        "datasets": {"toy": {"source": "de", "target": "en", "train": "data/train"}}
    }
    configure(base=without)
    run()
    configure("datasets: {toy: {tests: {news: data/news}}}", base=without)
    assert trained() == [] and MODEL.with_name("news.txt").exists()
    configure("datasets: {toy: {tests: {news: data/news}, split_seed: 1}}", base=without)
    assert "pretrain mle, seed 1" in to_do()


@pytest.mark.parametrize(("old", "new"), [("toy", "other"), ("mle", "first"), ("news", "talks")])
def test_a_rename_runs_nothing(finished, old, new):
    for file in Path("data").glob(f"{old}.*"):
        file.rename(file.with_stem(new))
    rename(old, new)
    assert run() == []
    assert any(Path("results").glob(f"[dr]*/**/{new}*"))


def test_another_spelling_of_a_models_folder_and_notes_in_it_train_nothing(fresh):
    shutil.copytree(transformers_folder("t5"), "models/t5")
    configure("runs: {t5: {dataset: toy, pretrained: models/t5, steps: 0, valid_sentences: 1}}")
    model = "results/runs/t5/seed-1/model"
    assert trained(model) == ["t5"]
    Path("models/t5/notes.txt").write_text("From a colleague.\n")
    rename("models/t5", "models/t5/")
    assert run(model) == []

    rename("models/t5/", "models/t5")
    Path("models/t5").rename("elsewhere")
    with pytest.raises(UserError, match="models/t5: no such folder any more"):
        run(model)
    assert any(Path("results/pretrained").glob("*/model.safetensors"))
    rename("models/t5", "elsewhere")
    assert run(model) == []


def test_a_comment_in_a_reward_neither_trains_again_nor_stops_a_resume(finished):
    Path("own.py").write_text(REWARD)
    configure(OWN)
    run(kill="step-000000002.safetensors")
    Path("own.py").write_text(f'"""Longer is better."""\n\n{REWARD}  # by characters\n')
    assert trained() == ["mrt"] and "resuming from step 1" in log_of("mrt")
    Path("own.py").write_text(REWARD.replace("\n", "\r\n"))
    assert run() == []


def test_a_list_that_holds_the_old_value_trains_only_its_new_point(finished):
    configure("runs: {mle: {lr: [0.005, 1.0e-9]}}")
    assert trained() == ["mle.lr-1e-09"]
    rename("mle", "first")
    assert trained() == []
    assert (
        read_json(Path("results/runs/first/seed-1/model/sweep.json"))[0]["run"] == "first.lr-0.005"
    )


def test_subwords_that_are_made_again_on_other_cores_train_nothing(finished):
    def on_three_cores():
        import in_process

        learn = in_process.STEPS["learn_subwords"]
        in_process.STEPS["learn_subwords"] = lambda x: learn(x.model_copy(update={"threads": 3}))

    again = run(forced=["learn_subwords"], before=on_three_cores)
    assert {label.split()[0] for label in again} >= {"learn_subwords", "binarize"}
    assert not [label for label in again if label.startswith(("pretrain", "finetune"))]


def test_text_that_is_saved_another_way_trains_nothing(finished):
    file = Path("data/train.de")
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n").rstrip())
    assert run() == []
    file.write_bytes(file.read_bytes().replace(b" ", b"  "))
    assert run() == ["tokenize toy, train"]


def test_deleted_published_files_come_back_from_the_store(finished):
    before = content()
    for name in ("runs", "data"):
        shutil.rmtree(f"results/{name}")
    assert run() == [] and content() == before
    assert (MODEL / "model.safetensors").stat().st_nlink == 2 and not MODEL.is_symlink()


def test_a_users_files_among_the_results_are_never_lost(finished):
    (MODEL / "notes.md").write_text("mine")
    MODEL.with_name("news.txt").write_text("post-edited\n")
    configure("runs: {mrt: {steps: 1}}")
    run()
    assert (MODEL / "notes.md").read_text() == "mine"
    (kept,) = Path("results/store/displaced").rglob("news.txt")
    assert kept.read_text() == "post-edited\n"
    configure()
    assert run() == [] and len(MODEL.with_name("news.txt").read_text().splitlines()) == 3


def test_weights_that_are_overwritten_through_their_hard_link_are_not_trusted(fresh):
    run()
    weights = MODEL / "model.safetensors"
    before = weights.read_bytes()
    weights.write_bytes(b"another model's")
    assert trained() == ["mrt"] and weights.read_bytes() == before
    (kept,) = Path("results/store/displaced").rglob("model.safetensors")
    assert kept.read_bytes() == b"another model's"


def test_a_second_export_keeps_the_users_files(finished):
    to_ctranslate2(MODEL, folder := Path("export"), "float32")
    for name in (".git/HEAD", "README.md"):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(name)
    to_ctranslate2(MODEL, folder, "int8")
    assert [(folder / x).read_text() for x in (".git/HEAD", "README.md")] == [
        ".git/HEAD",
        "README.md",
    ]
    assert read_json(folder / "export.json")["precision"] == "int8"
    assert len(minrisk.load(folder).translate(["eins."])) == 1


@pytest.mark.parametrize("write", ["/model", "/result", "runs/mle/seed-1/model"])
def test_what_a_kill_left_half_written_goes_even_if_that_job_is_given_up(fresh, write):
    run("mle", kill=write)
    assert any(Path("results").rglob("*.partial"))
    write_corpus(Path("data/train"), 80, seed=9)
    run("mle")
    assert not any(Path("results").rglob("*.partial"))


def test_a_control_that_two_runs_share_is_trained_once(finished):
    configure("""
        runs: {other: {like: mrt, objective: {alpha: 1}}}
        studies: {one: {runs: [other], controls: true}, toy: {controls: true}}
    """)
    models = [f"results/runs/{name}.more-mle/seed-1/model" for name in ("mrt", "other")]
    assert trained(*models) == ["mrt.more-mle"]
    assert content(Path(models[0])) == content(Path(models[1]))
