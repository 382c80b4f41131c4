"""Turns a name such as `ollama/llama3.2` into the settings of a chat model. Each provider here speaks OpenAI's API."""

import os
from urllib.parse import urlsplit

from pincite_gateway.errors import SettingsError
from pincite_gateway.settings import Replica

HOSTED = {
    "openai": "https://api.openai.com/v1",
    "anthropic": "https://api.anthropic.com/v1",
    "gemini": "https://generativelanguage.googleapis.com/v1beta/openai",
    "mistral": "https://api.mistral.ai/v1",
    "groq": "https://api.groq.com/openai/v1",
    "deepseek": "https://api.deepseek.com/v1",
    "openrouter": "https://openrouter.ai/api/v1",
    "together": "https://api.together.xyz/v1",
    "xai": "https://api.x.ai/v1",
}
LOCAL = {"ollama": "http://127.0.0.1:11434/v1", "lmstudio": "http://127.0.0.1:1234/v1"}


def replica_for(llm: str) -> Replica:
    """The key is in PROVIDER_API_KEY, which a local server may do without."""
    provider, _, model = llm.partition("/")
    if (provider := provider.lower()) not in HOSTED | LOCAL or not model:
        raise SettingsError(
            f"There is no chat model {llm!r}. Write PROVIDER/MODEL, as in ollama/llama3.2, or name an alias from "
            f"the settings. The providers are {', '.join(LOCAL | HOSTED)}."
        )
    key = f"{provider.upper()}_API_KEY"
    try:
        return Replica(
            "openai",
            model,
            base_url=base_url(provider),
            api_key_env=key if provider in HOSTED or os.environ.get(key) else None,
            max_tokens_field="max_completion_tokens" if provider == "openai" else "max_tokens",
        )
    except ValueError as error:
        raise SettingsError(f"The environment gives a wrong address for {provider}: {error}.") from None


def base_url(provider: str) -> str:
    """PINCITE_LLM_URL overrides any provider's address. OpenAI's and Ollama's own variables are heeded too."""
    usual = os.environ.get("OPENAI_BASE_URL") if provider == "openai" else None
    if provider == "ollama" and (host := os.environ.get("OLLAMA_HOST", "").strip().rstrip("/")):
        usual = f"{host}/v1" if "://" in host else f"http://{host}{'' if urlsplit(f'//{host}').port else ':11434'}/v1"
    return os.environ.get("PINCITE_LLM_URL") or usual or (HOSTED | LOCAL)[provider]
