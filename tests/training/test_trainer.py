"""TrainerMetrics inside the real Trainer, with tiny models that are made from their configurations."""

import numpy as np
import pytest
from seqeval.metrics import f1_score

import offdiag as od

transformers = pytest.importorskip("transformers")
pytest.importorskip("accelerate")
torch = pytest.importorskip("torch")

RANDOM = np.random.default_rng(0)
TOKENS = RANDOM.integers(3, 30, size=(21, 6))
SIZES = {"vocab_size": 30, "hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}


@pytest.fixture
def trainer_of(tmp_path):
    def make(model, labels, compute, *, rows=None, seq2seq=False, reduce=None, **settings):
        kind = "Seq2Seq" if seq2seq else ""
        rows = rows or [{"input_ids": x, "labels": y} for x, y in zip(TOKENS.tolist(), labels.tolist(), strict=True)]
        arguments = getattr(transformers, f"{kind}TrainingArguments")(
            tmp_path, use_cpu=True, report_to=[], disable_tqdm=True, dataloader_pin_memory=False, **settings
        )
        return getattr(transformers, f"{kind}Trainer")(
            model,
            arguments,
            train_dataset=rows,
            eval_dataset=rows,
            compute_metrics=compute,
            preprocess_logits_for_metrics=reduce,
        )

    torch.manual_seed(0)
    return make


def bert(head, **settings):
    return getattr(transformers, f"BertFor{head}")(transformers.BertConfig(**SIZES, num_labels=3, **settings))


def logits_of(model, **inputs):
    with torch.no_grad():
        return model.eval()(torch.tensor(TOKENS), **inputs).logits.numpy()


@pytest.mark.parametrize("settings", [{}, {"batch_eval_metrics": True}, {"eval_do_concat_batches": False}], ids=str)
def test_each_sequence_is_a_cluster_however_the_batches_come(trainer_of, settings):
    model, tags = bert("TokenClassification"), TOKENS % 3
    tags[::2, 4:] = -100
    found = trainer_of(model, tags, od.TrainerMetrics("accuracy", intervals=True), **settings).evaluate()
    real = tags != -100
    expected = od.evaluate(tags[real], logits_of(model).argmax(2)[real], cluster=real.nonzero()[0])["accuracy"]
    assert (found["eval_accuracy"], found["eval_accuracy_low"]) == pytest.approx((expected.value, expected.low))


@pytest.mark.parametrize("batches_done", [1, 2])
def test_an_interrupted_evaluation_leaves_no_rows_in_the_next(trainer_of, batches_done):
    class Interrupt(transformers.TrainerCallback):
        seen = 0

        def on_prediction_step(self, *_, **__):
            self.seen += 1
            if self.seen == batches_done + 1:
                raise KeyboardInterrupt

    compute = od.TrainerMetrics("accuracy")
    trainer = trainer_of(bert("SequenceClassification"), TOKENS[:, 0] % 3, compute, batch_eval_metrics=True)
    trainer.add_callback(Interrupt)
    with pytest.raises(KeyboardInterrupt):
        trainer.evaluate()
    trainer.evaluate()
    assert compute.report.n == 21


def test_the_best_checkpoint_by_a_loss_is_the_one_with_the_lowest(trainer_of):
    def train(**best):
        each_epoch = {"eval_strategy": "epoch", "save_strategy": "epoch", "load_best_model_at_end": True}
        model = bert("SequenceClassification")
        trainer = trainer_of(model, TOKENS[:, 0] % 3, compute, learning_rate=0.03, **each_epoch, **best)
        trainer.train()
        return trainer

    compute = od.TrainerMetrics(["accuracy", "brier"])
    with pytest.raises(od.InputError, match="greater_is_better=False"):
        train(metric_for_best_model="brier")
    with pytest.raises(od.InputError, match="greater_is_better=True"):
        train(metric_for_best_model="eval_accuracy", greater_is_better=False)
    trainer = train(**compute.best_model("brier"))
    briers = [line["eval_brier"] for line in trainer.state.log_history if "eval_brier" in line]
    assert trainer.evaluate()["eval_brier"] == pytest.approx(min(briers))
    assert min(briers) < max(briers)


def first_argmax(outputs, _):
    return (outputs[0] if isinstance(outputs, tuple) else outputs).argmax(-1)


@pytest.mark.parametrize("reduce", [None, first_argmax])
def test_generated_tokens_are_refused_and_the_advice_gives_the_accuracy_of_each_token(trainer_of, reduce):
    sizes = {"vocab_size": 30, "d_model": 8, "d_kv": 8, "d_ff": 8, "num_layers": 1, "num_heads": 1}
    model = transformers.T5ForConditionalGeneration(transformers.T5Config(**sizes, decoder_start_token_id=0))
    labels = np.sort(TOKENS, axis=1)
    compute = od.TrainerMetrics("accuracy")
    with pytest.raises(od.InputError, match="predict_with_generate=False"):
        trainer_of(model, labels, compute, seq2seq=True, predict_with_generate=True).evaluate(max_length=8)
    found = trainer_of(model, labels, compute, seq2seq=True, reduce=reduce).evaluate()
    expected = np.mean(logits_of(model, labels=torch.tensor(labels)).argmax(2) == labels)
    assert found["eval_accuracy"] == pytest.approx(expected)


def test_a_causal_model_must_be_shifted_however_small_its_vocabulary(trainer_of):
    sizes = {"vocab_size": 30, "n_embd": 8, "n_layer": 1, "n_head": 1, "bos_token_id": 0, "eos_token_id": 0}
    model = transformers.GPT2LMHeadModel(transformers.GPT2Config(**sizes))
    with pytest.raises(od.InputError, match="next_token=True"):
        trainer_of(model, TOKENS, od.TrainerMetrics("log_loss")).evaluate()
    compute = od.TrainerMetrics("log_loss", next_token=True)
    found, tokens = trainer_of(model, TOKENS, compute).evaluate(), torch.tensor(TOKENS)
    assert found["eval_log_loss"] == pytest.approx(model.eval()(tokens, labels=tokens).loss.item(), rel=1e-5)


def test_segmentation_leaves_out_the_pixels_that_the_loss_does_and_counts_by_image(trainer_of):
    sizes = {"depths": [1], "sr_ratios": [1], "hidden_sizes": [8], "patch_sizes": [3], "strides": [1]}
    config = transformers.SegformerConfig(
        **sizes, num_encoder_blocks=1, num_attention_heads=[1], mlp_ratios=[1], decoder_hidden_size=8, num_labels=3
    )
    model = transformers.SegformerForSemanticSegmentation(config)
    images, masks = torch.randn(9, 3, 4, 4), torch.randint(3, (9, 4, 4))
    masks[:, 0] = 255
    rows = [{"pixel_values": x, "labels": y} for x, y in zip(images, masks, strict=True)]
    compute = od.TrainerMetrics("accuracy", intervals=True)
    pred = model.eval()(images).logits.argmax(1)
    expected = od.evaluate(masks[:, 1:], pred[:, 1:], cluster=np.arange(9))["accuracy"]
    for reduce in (None, lambda logits, _: logits.argmax(1)):
        found = trainer_of(model, None, compute, rows=rows, reduce=reduce).evaluate()
        assert (found["eval_accuracy"], found["eval_accuracy_low"]) == pytest.approx((expected.value, expected.low))


@pytest.mark.parametrize("settings", [{}, {"batch_eval_metrics": True}], ids=str)
def test_dropping_the_last_batch_is_refused_where_it_loses_rows(trainer_of, settings):
    model, compute = bert("SequenceClassification"), od.TrainerMetrics("accuracy")
    settings = settings | {"dataloader_drop_last": True}
    trainer = trainer_of(model, TOKENS[:, 0] % 3, compute, **settings)
    for run in (trainer.evaluate, trainer.predict):
        with pytest.raises(od.InputError, match="dataloader_drop_last=True"):
            run(trainer.eval_dataset)
    trainer_of(model, TOKENS[:, 0] % 3, compute, per_device_eval_batch_size=7, **settings).evaluate()
    assert compute.report.n == 21


@pytest.mark.parametrize("reduce", [None, first_argmax])
@pytest.mark.parametrize("settings", [{}, {"batch_eval_metrics": True}, {"eval_do_concat_batches": False}], ids=str)
def test_spans_are_scored_as_seqeval_scores_them(trainer_of, settings, reduce):
    model, tags, names = bert("TokenClassification"), TOKENS % 3, np.array(["O", "B-PER", "I-PER"])
    tags[::2, 4:] = tags[:, 0] = tags[::3, 2] = -100
    compute = od.TrainerMetrics("f1_micro", task="spans", names=dict(enumerate(names.tolist())))
    found = trainer_of(model, tags, compute, reduce=reduce, **settings).evaluate()
    truth, pred = (
        [names[row[kept]].tolist() for row, kept in zip(side, tags != -100, strict=True)]
        for side in (tags, logits_of(model).argmax(2))
    )
    assert found["eval_f1_micro"] == pytest.approx(f1_score(truth, pred))
    assert 0 < found["eval_f1_micro"] < 1
