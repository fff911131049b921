"""What lies between us and an endpoint: proxies, certificates, redirects, and our headers."""

import os
import re
from ipaddress import ip_address
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from emo_assets.providers.base import CallFailed, Stopped
from emo_assets.providers.credentials import VARIABLE
from emo_assets.providers.dialects import OPENAI, maker_at
from emo_assets.providers.endpoint import Endpoint
from emo_assets.providers.secrets import read_secret, without_url_signatures

_OPENAI_ACCOUNT = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}


def is_proxied(url: str) -> bool:
    """No proxy can reach this machine's own servers."""
    parts = urlsplit(url)
    host = parts.hostname or ""
    try:
        is_own = ip_address(host).is_loopback or ip_address(host).is_unspecified
    except ValueError:
        is_own = host == "localhost"
    has_proxy = bool(getproxies().keys() & {parts.scheme, "all"})
    return has_proxy and not is_own and not proxy_bypass(parts.netloc)


def own_headers(endpoint: Endpoint) -> dict[str, str]:
    """All but the key's."""
    headers = {}
    if maker_at(endpoint.base_url) == OPENAI:
        headers = {h: os.environ[v] for h, v in _OPENAI_ACCOUNT.items() if os.environ.get(v)}
    for name, value in endpoint.headers.items():
        headers[name] = VARIABLE.sub(lambda found: read_secret(found[1]), value)
    return headers


def proxy_stop(problem: str) -> Stopped:
    fix = "Check https_proxy, http_proxy and all_proxy, or add the endpoint's host to no_proxy."
    return Stopped("proxy", f"the proxy {problem}. {fix}")


def moved_stop(location: str) -> Stopped:
    address = without_url_signatures(location)[:200]
    return Stopped("moved", f"the endpoint redirects to {address}. Correct base_url.")


def connection_failure(error: BaseException, url: str) -> CallFailed | Stopped:
    if found := re.search(r"certificate verify failed: ([^(]*[^( .])", str(error)):
        why = found[1]
        fix = "If your network has an authority of its own, set SSL_CERT_FILE to its bundle."
        return Stopped("certificate", f"the server's certificate is not trusted: {why}. {fix}")
    through = " through the proxy" if is_proxied(url) else ""
    return CallFailed("unreachable", f"could not connect to the endpoint{through}", passing=True)
