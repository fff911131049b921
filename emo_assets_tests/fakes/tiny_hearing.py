"""Saves a model that hears, with tiny random weights: `python tiny_hearing.py ARCHITECTURE DIR`."""

import base64
import json
import sys
from pathlib import Path

import torch
import transformers as tf
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

DECODER = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2}
DECODER |= {"num_attention_heads": 2, "num_key_value_heads": 2, "initializer_range": 0.2}
GEMMA_MARKS = ["image", "boi", "eoi", "audio", "boa", "eoa"]
GEMMA_LAYERS = {"head_dim": 16, "layer_types": ["sliding_attention", "full_attention"]}


def by_byte(*marks):
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({letter: n for n, letter in enumerate(alphabet)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    special = {f"{mark}_token": f"<|{mark}|>" for mark in marks}
    return tf.TokenizersBackend(
        tokenizer_object=tokenizer,
        eos_token="<eos>",
        pad_token="<pad>",
        extra_special_tokens=special,
    )


def template(image="<|image|>", audio="<|audio|>"):
    return (
        "{% for m in messages %}{{ m.role }}:{% for p in m.content %}"
        f"{{% if p.type == 'image' %}}{image}{{% elif p.type == 'audio' %}}{audio}"
        "{% else %}{{ p.text }}{% endif %}{% endfor %}\n{% endfor %}assistant:"
        "{% if enable_thinking is not defined or enable_thinking %}<think>{% endif %}"
    )


def ids(tokenizer, *marks):
    return {f"{mark}_token_id": getattr(tokenizer, f"{mark}_token_id") for mark in marks}


def text_config(tokenizer):
    return (
        DECODER
        | {"vocab_size": len(tokenizer), "bos_token_id": None}
        | ids(tokenizer, "eos", "pad")
    )


def gemma4(folder):
    words = by_byte(*GEMMA_MARKS)
    parts = tf.Gemma4AudioFeatureExtractor(), tf.Gemma4ImageProcessor(), words
    inputs = tf.Gemma4Processor(*parts, tf.Gemma4VideoProcessor(), template())
    per_layer = {"vocab_size_per_layer_input": len(words), "hidden_size_per_layer_input": 8}
    ears = {"hidden_size": 32, "num_hidden_layers": 1, "output_proj_dims": 32}
    config = tf.Gemma4Config(
        text_config=text_config(words) | GEMMA_LAYERS | per_layer,
        vision_config=DECODER | {"head_dim": 16},
        audio_config=ears | {"num_attention_heads": 2},
        video_token_id=inputs.video_token_id,
        **ids(words, "image", "boi", "eoi", "audio", "boa"),
    )
    return inputs, tf.Gemma4ForConditionalGeneration(config)


def gemma4_unified(folder):
    words = by_byte(*GEMMA_MARKS)
    parts = tf.Gemma4UnifiedAudioFeatureExtractor(), tf.Gemma4UnifiedImageProcessor(), words
    inputs = tf.Gemma4UnifiedProcessor(*parts, tf.Gemma4UnifiedVideoProcessor(), template())
    config = tf.Gemma4UnifiedConfig(
        text_config=text_config(words) | GEMMA_LAYERS,
        vision_config={"mm_embed_dim": 32, "output_proj_dims": 32},
        audio_config={},
        video_token_id=inputs.video_token_id,
        **ids(words, "image", "boi", "eoi", "audio", "boa"),
    )
    return inputs, tf.Gemma4UnifiedForConditionalGeneration(config)


def gemma3n(folder):
    # Its ids are in three ranges: text, then pictures, then sound.
    words = by_byte("boi", "boa", "eoi", "image", "eoa", "audio")
    eyes = tf.SiglipImageProcessor(size={"height": 256, "width": 256})
    inputs = tf.Gemma3nProcessor(tf.Gemma3nAudioFeatureExtractor(), eyes, words, template())
    per_layer = {"vocab_size_per_layer_input": len(words), "hidden_size_per_layer_input": 8}
    ears = {"hidden_size": 32, "conf_num_hidden_layers": 1, "conf_num_attention_heads": 2}
    config = tf.Gemma3nConfig(
        text_config=text_config(words) | GEMMA_LAYERS | per_layer | {"num_kv_shared_layers": 0},
        vision_config={
            "vocab_offset": words.eoi_token_id,
            "model_args": {"channel_multiplier": 0.1},
        },
        audio_config=ears | {"vocab_offset": words.eoa_token_id},
        **ids(words, *GEMMA_MARKS),
    )
    return inputs, tf.Gemma3nForConditionalGeneration(config)


def qwen3_omni(folder):
    words = by_byte("image", "audio", "video", "vision_bos", "vision_eos", "audio_bos", "audio_eos")
    inputs = tf.Qwen3OmniMoeProcessor(
        tf.Qwen2VLImageProcessor(patch_size=16),
        tf.Qwen2VLVideoProcessor(),
        tf.WhisperFeatureExtractor(feature_size=128),
        words,
        template("<|vision_bos|><|image|><|vision_eos|>", "<|audio_bos|><|audio|><|audio_eos|>"),
    )
    rope = {"rope_type": "default", "rope_theta": 1e4, "mrope_section": [2, 3, 3]}
    experts = {"num_experts": 2, "num_experts_per_tok": 1, "moe_intermediate_size": 16}
    ears = {"encoder_layers": 1, "encoder_attention_heads": 2, "encoder_ffn_dim": 32}
    eyes = {"depth": 1, "hidden_size": 32, "intermediate_size": 32, "num_heads": 2}
    thinker = ids(words, "image", "audio", "video") | {
        "audio_start_token_id": words.audio_bos_token_id,
        "vision_start_token_id": words.vision_bos_token_id,
        "text_config": DECODER | experts | {"vocab_size": len(words), "rope_parameters": rope},
        "audio_config": ears | {"d_model": 32, "output_dim": 32, "downsample_hidden_size": 8},
        "vision_config": eyes | {"out_hidden_size": 32, "deepstack_visual_indexes": [0]},
    }
    config = tf.Qwen3OmniMoeConfig(thinker_config=thinker, enable_audio_output=False)
    return inputs, tf.Qwen3OmniMoeForConditionalGeneration(config)


def phi4(folder):
    import peft

    words = by_byte("image", "audio")
    inputs = tf.Phi4MultimodalProcessor(
        tf.Phi4MultimodalImageProcessor(dynamic_hd=1),
        tf.Phi4MultimodalFeatureExtractor(),
        words,
        chat_template=template(),
    )
    small = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2}
    channels = ("ext_pw_out_channel", "depthwise_separable_out_channel", "nemo_conv_channels")
    config = tf.Phi4MultimodalConfig(
        **text_config(words),
        vision_config=small | {"num_hidden_layers": 2} | ids(words, "image"),
        audio_config=small | {"num_blocks": 1} | dict.fromkeys(channels, 32) | ids(words, "audio"),
    )
    for name in ("speech-lora", "vision-lora"):
        lora = peft.LoraConfig(r=2, target_modules=["qkv_proj"], init_lora_weights=False)
        peft.get_peft_model(tf.Phi4MultimodalForCausalLM(config), lora).save_pretrained(
            folder / name
        )
    return inputs, tf.Phi4MultimodalForCausalLM(config)


def voxtral(folder):
    names = {0: "<unk>", 1: "<s>", 2: "</s>", 3: "[INST]", 4: "[/INST]", 11: "<pad>"}
    names |= {17: "[SYSTEM_PROMPT]", 18: "[/SYSTEM_PROMPT]"}
    names |= {24: "[AUDIO]", 25: "[BEGIN_AUDIO]", 34: "[TRANSCRIBE]"}
    tools = "[AVAILABLE_TOOLS] [/AVAILABLE_TOOLS] [TOOL_RESULTS] [/TOOL_RESULTS] [TOOL_CALLS]"
    names |= dict(enumerate(tools.split(), 5)) | {19: "[TOOL_CONTENT]"}
    names |= {14: "[PREFIX]", 15: "[MIDDLE]", 16: "[SUFFIX]"}
    spectrum = {"num_mel_bins": 128, "hop_length": 160, "window_size": 400}
    tekken = {
        "config": {
            "pattern": r"\S+|\s+",
            "num_vocab_tokens": 256,
            "default_vocab_size": 296,
            "default_num_special_tokens": 40,
            "version": "v7",
        },
        "vocab": [
            {"rank": n, "token_bytes": base64.b64encode(bytes([n])).decode(), "token_str": None}
            for n in range(256)
        ],
        "special_tokens": [
            {"rank": n, "token_str": names.get(n, f"<SPECIAL_{n}>"), "is_control": True}
            for n in range(40)
        ],
        "audio": {
            "sampling_rate": 16_000,
            "frame_rate": 12.5,
            "audio_encoding_config": spectrum,
            "chunk_length_s": 30.0,
        },
    }
    (folder / "tekken.json").write_text(json.dumps(tekken))
    inputs = tf.WhisperFeatureExtractor(feature_size=128)
    ears = {"hidden_size": 16, "intermediate_size": 64, "num_hidden_layers": 1}
    config = tf.VoxtralConfig(
        audio_config=ears | {"num_attention_heads": 2, "initializer_range": 0.2},
        text_config=DECODER | {"model_type": "llama", "vocab_size": 296, "head_dim": 16},
        audio_token_id=24,
    )
    return inputs, tf.VoxtralForConditionalGeneration(config)


BUILDERS = {f.__name__: f for f in (gemma3n, gemma4, gemma4_unified, phi4, qwen3_omni, voxtral)}

if __name__ == "__main__":
    torch.manual_seed(0)
    (asset := Path(sys.argv[2])).mkdir(parents=True)
    for part in BUILDERS[sys.argv[1]](asset):
        part.save_pretrained(asset)
