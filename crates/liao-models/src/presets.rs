//! The services that liao knows by name.

use url::Url;

use crate::{
    protocol::Protocol,
    thinking::Thinking::{self, Always, AlwaysHardest, OffByEffort, OffByFlag, OffByTemplate, OffByType, OnRequest},
};

/// A known service.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Preset {
    /// The value of `preset`.
    pub name: &'static str,
    /// Its name for people.
    pub label: &'static str,
    /// The API that liao uses with it.
    pub protocol: Protocol,
    /// Its `base_url`.
    pub base_url: &'static str,
    /// Whether it wants a key. Local servers do not.
    pub needs_key: bool,
    /// Models to offer at set-up, the best first choice first; none where the operator hosts or picks their own.
    pub models: &'static [SuggestedModel],
    /// The `context_window` of a model that sets none.
    pub context_window: u64,
    /// Models that it knows, but no longer offers.
    older_models: &'static [SuggestedModel],
    /// What is tried on a model that it does not know.
    thinking: Thinking,
}

/// A model to offer at set-up.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct SuggestedModel {
    /// Its name at the provider.
    pub name: &'static str,
    /// Whether it takes pictures.
    pub images: bool,
    thinking: Thinking,
}

pub(crate) const DEFAULT_CONTEXT_WINDOW: u64 = 128_000;

const fn text(name: &'static str, thinking: Thinking) -> SuggestedModel {
    SuggestedModel { name, images: false, thinking }
}

const fn vision(name: &'static str, thinking: Thinking) -> SuggestedModel {
    SuggestedModel { name, images: true, thinking }
}

const fn hosted(name: &'static str, label: &'static str, base_url: &'static str, thinking: Thinking) -> Preset {
    Preset {
        name,
        label,
        protocol: Protocol::OpenaiCompletions,
        base_url,
        needs_key: true,
        models: &[],
        context_window: DEFAULT_CONTEXT_WINDOW,
        older_models: &[],
        thinking,
    }
}

const fn local(name: &'static str, label: &'static str, base_url: &'static str, thinking: Thinking) -> Preset {
    Preset { needs_key: false, ..hosted(name, label, base_url, thinking) }
}

const PRESETS: &[Preset] = &[
    Preset {
        models: &[vision("deepseek-flash", OffByType), text("deepseek-v4-pro", OffByType)],
        ..hosted("deepseek", "DeepSeek", "https://api.deepseek.com", OffByType)
    },
    Preset {
        models: &[vision("qwen3.7-plus", OffByFlag), vision("qwen3.8-flash", OffByFlag)],
        older_models: &[text("qwen-plus", OnRequest)],
        ..hosted("qwen", "Qwen (通义千问)", "https://dashscope.aliyuncs.com/compatible-mode/v1", OffByFlag)
    },
    Preset {
        models: &[vision("kimi-k3", AlwaysHardest)],
        older_models: &[vision("kimi-k2.6", OffByType)],
        ..hosted("kimi", "Kimi (月之暗面)", "https://api.moonshot.cn/v1", OffByType)
    },
    Preset {
        models: &[vision("glm-5.3-flash", AlwaysHardest), vision("glm-5.4", AlwaysHardest)],
        older_models: &[text("glm-5.3", AlwaysHardest)],
        ..hosted("glm", "GLM (智谱)", "https://open.bigmodel.cn/api/paas/v4", OffByType)
    },
    hosted("siliconflow", "SiliconFlow (硅基流动)", "https://api.siliconflow.cn/v1", OffByFlag),
    Preset {
        protocol: Protocol::OpenaiResponses,
        models: &[vision("gpt-6.1-terra", OffByEffort), vision("gpt-6-luna", OffByEffort)],
        older_models: &[vision("gpt-5.2", OnRequest)],
        ..hosted("openai", "OpenAI", "https://api.openai.com/v1", OffByEffort)
    },
    Preset {
        protocol: Protocol::AnthropicMessages,
        models: &[
            vision("claude-sonnet-5-5", Always),
            vision("claude-opus-5-5", Always),
            vision("claude-haiku-5-5", OffByType),
        ],
        ..hosted("anthropic", "Anthropic", "https://api.anthropic.com/v1", OffByType)
    },
    Preset {
        models: &[vision("gemini-flash-latest", Always)],
        ..hosted("gemini", "Gemini", "https://generativelanguage.googleapis.com/v1beta/openai", Always)
    },
    hosted("openrouter", "OpenRouter", "https://openrouter.ai/api/v1", OffByEffort),
    // Ollama cuts a longer prompt without a word, so the default must be its smallest window.
    Preset { context_window: 4096, ..local("ollama", "Ollama", "http://localhost:11434/v1", OffByEffort) },
    local("vllm", "vLLM", "http://localhost:8000/v1", OffByTemplate),
    local("llama-cpp", "llama.cpp", "http://localhost:8080/v1", OffByTemplate),
];

/// The known services, in the order in which set-up offers them.
pub fn presets() -> &'static [Preset] {
    PRESETS
}

impl Preset {
    pub(crate) fn named(name: &str) -> Option<&'static Self> {
        PRESETS.iter().find(|preset| preset.name == name)
    }

    pub(crate) fn model(&self, name: &str) -> Option<&'static SuggestedModel> {
        self.models.iter().chain(self.older_models).find(|model| model.name == name)
    }

    pub(crate) fn thinking_of(&self, model: &str) -> Thinking {
        self.model(model).map_or(self.thinking, |known| known.thinking)
    }

    /// Whether a model is known to think unasked.
    pub(crate) fn thinks(&self, model: &str) -> bool {
        self.model(model).is_some_and(|known| known.thinking != OnRequest)
    }

    /// The service at an address. A local one is known by its port, on whatever machine.
    pub(crate) fn at(url: &Url) -> Option<&'static Self> {
        // Parsing every address would slow the start, so those that cannot match are left out first.
        let host = url.host_str().unwrap_or_default();
        PRESETS.iter().filter(|preset| !preset.needs_key || preset.base_url.contains(host)).find(|preset| {
            let known = Url::parse(preset.base_url).expect("a preset's address is valid");
            if preset.needs_key { known.host() == url.host() } else { known.port() == url.port() }
        })
    }
}
