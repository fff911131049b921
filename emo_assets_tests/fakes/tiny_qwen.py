"""Saves a Qwen2.5-Omni of a few million random weights. Run it in that model's environment."""

import json
import sys
from pathlib import Path

import torch
import transformers as tf
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

SPECIAL = {
    "image_token": "<|IMAGE|>",
    "audio_token": "<|AUDIO|>",
    "video_token": "<|VIDEO|>",
    "vision_bos_token": "<|vision_bos|>",
    "vision_eos_token": "<|vision_eos|>",
    "audio_bos_token": "<|audio_bos|>",
    "audio_eos_token": "<|audio_eos|>",
}
TEMPLATE = (
    "{% for m in messages %}{{ m.role }}:{% for p in m.content %}"
    "{% if p.type == 'image' %}<|vision_bos|><|IMAGE|><|vision_eos|>"
    "{% elif p.type == 'audio' %}<|audio_bos|><|AUDIO|><|audio_eos|>"
    "{% else %}{{ p.text }}{% endif %}{% endfor %}\n{% endfor %}assistant:"
)


def processor():
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    by_byte = Tokenizer(models.BPE({letter: n for n, letter in enumerate(alphabet)}, []))
    by_byte.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    by_byte.decoder = decoders.ByteLevel()
    return tf.Qwen2_5OmniProcessor(
        tf.Qwen2VLImageProcessor(),
        tf.Qwen2VLVideoProcessor(),
        tf.WhisperFeatureExtractor(feature_size=128, chunk_length=30),
        tf.Qwen2TokenizerFast(tokenizer_object=by_byte, extra_special_tokens=SPECIAL),
        TEMPLATE,
    )


def config(tokenizer):
    ids = {name: tokenizer.convert_tokens_to_ids(token) for name, token in SPECIAL.items()}
    markers = {f"{kind}_token_index": ids[f"{kind}_token"] for kind in ("audio", "image", "video")}
    for kind in ("audio", "vision"):
        markers[f"{kind}_start_token_id"] = ids[f"{kind}_bos_token"]
        markers[f"{kind}_end_token_id"] = ids[f"{kind}_eos_token"]
    decoder = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1}
    decoder |= {"num_attention_heads": 2, "num_key_value_heads": 2}
    decoder["rope_scaling"] = {"rope_type": "default", "mrope_section": [2, 3, 3]}
    ears = {"encoder_layers": 1, "encoder_attention_heads": 2, "encoder_ffn_dim": 32}
    eyes = {"depth": 1, "hidden_size": 32, "intermediate_size": 32, "num_heads": 2}
    thinker = markers | {
        "text_config": decoder | {"vocab_size": len(tokenizer)},
        "audio_config": ears | {"d_model": 32, "output_dim": 32},
        "vision_config": eyes | {"out_hidden_size": 32, "fullatt_block_indexes": [0]},
    }
    talker = markers | decoder | {"embedding_size": 32, "head_dim": 16}
    talker |= {f"tts_text_{mark}_token_id": 1 for mark in ("start", "end", "pad")}
    flow = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "head_dim": 16}
    vocoder = {
        "dit_config": flow | {"emb_dim": 16, "num_embeds": 8448},
        "bigvgan_config": {"upsample_initial_channel": 64},
    }
    return tf.Qwen2_5OmniConfig(thinker, talker, vocoder)


def save(folder):
    torch.manual_seed(0)
    inputs = processor()
    inputs.save_pretrained(folder)
    # Ears and eyes are saved to one file name, and the published model has both in it.
    both = inputs.feature_extractor.to_dict() | inputs.image_processor.to_dict()
    (folder / "preprocessor_config.json").write_text(json.dumps(both))
    model = tf.Qwen2_5OmniForConditionalGeneration(config(inputs.tokenizer))
    # At the usual initial scale the vocoder's output is silence.
    for layer in model.token2wav.code2wav_bigvgan_model.modules():
        if isinstance(layer, torch.nn.Conv1d | torch.nn.ConvTranspose1d):
            layer.reset_parameters()
    model.save_pretrained(folder)
    voice = {"bos_token": 1, "cond": torch.randn(1, 192), "ref_mel": torch.randn(1, 40, 80)}
    torch.save({"Chelsie": voice, "Ethan": voice}, folder / "spk_dict.pt")


if __name__ == "__main__":
    save(Path(sys.argv[1]))
