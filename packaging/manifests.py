"""What npm, MCPB hosts and the MCP registry are told about a release."""

from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]

NAME = "deliberation"
DESCRIPTION = "Second opinions for coding agents: ask a panel of models, argue a plan, review a change"
KEYS = {
    "OPENROUTER_API_KEY": "OpenRouter",
    "OPENAI_API_KEY": "OpenAI",
    "ANTHROPIC_API_KEY": "Anthropic",
    "GEMINI_API_KEY": "Gemini",
    "XAI_API_KEY": "xAI",
}
KEY_HELP = "Optional. An agent CLI that is signed in, or a local model server, needs no key."


@dataclass(frozen=True)
class Platform:
    """`os` and `cpu` are as Node.js spells them."""

    target: str
    os: str
    cpu: str

    @property
    def program(self) -> str:
        return f"{NAME}.exe" if self.os == "win32" else NAME


PLATFORMS = {
    platform.target: platform
    for platform in [
        Platform("x86_64-unknown-linux-gnu", "linux", "x64"),
        Platform("aarch64-unknown-linux-gnu", "linux", "arm64"),
        Platform("x86_64-apple-darwin", "darwin", "x64"),
        Platform("aarch64-apple-darwin", "darwin", "arm64"),
        Platform("x86_64-pc-windows-msvc", "win32", "x64"),
    ]
}


@dataclass(frozen=True)
class Release:
    version: str
    repository: str
    """OWNER/NAME, on GitHub."""
    npm_name: str

    @property
    def url(self) -> str:
        return f"https://github.com/{self.repository}"

    @property
    def registry_name(self) -> str:
        return f"io.github.{self.repository}"

    def npm_name_for(self, platform: Platform) -> str:
        return f"{self.npm_name}-{platform.os}-{platform.cpu}"


def npm_package(release: Release, name: str) -> Json:
    return {
        "name": name,
        "version": release.version,
        "description": DESCRIPTION,
        "license": "MIT",
        "repository": {"type": "git", "url": f"git+{release.url}.git"},
    }


def npm_launcher(release: Release, platforms: list[Platform]) -> Json:
    return npm_package(release, release.npm_name) | {
        # The MCP registry takes this as proof that the package is the server's.
        "mcpName": release.registry_name,
        "bin": {NAME: "launcher.js"},
        "engines": {"node": ">=20"},
        "optionalDependencies": {release.npm_name_for(platform): release.version for platform in platforms},
    }


def npm_binary(release: Release, platform: Platform) -> Json:
    package = npm_package(release, release.npm_name_for(platform))
    # Yarn would otherwise leave the binary in a zip file.
    package |= {"os": [platform.os], "cpu": [platform.cpu], "preferUnplugged": True}
    return package | ({"libc": ["glibc"]} if platform.os == "linux" else {})


def bundle(release: Release, platform: Platform) -> Json:
    program = "${__dirname}/" + platform.program
    if platform.os == "win32":
        start = {"command": program, "args": ["mcp"]}
    else:
        # Claude Desktop may unpack a bundle without its files' modes.
        start = {"command": "/bin/sh", "args": ["-c", '[ -x "$0" ] || chmod u+x "$0"; exec "$0" mcp', program]}
    # Without a default, a key that is left out reaches the server as the reference to it.
    key = {"type": "string", "description": KEY_HELP, "sensitive": True, "required": False, "default": ""}
    return {
        "manifest_version": "0.3",
        "name": NAME,
        "version": release.version,
        "description": DESCRIPTION,
        "author": {"name": f"The {NAME} contributors"},
        "repository": {"type": "git", "url": release.url},
        "license": "MIT",
        "server": {
            "type": "binary",
            "entry_point": platform.program,
            "mcp_config": start | {"env": {name: f"${{user_config.{name.lower()}}}" for name in KEYS}},
        },
        "tools_generated": True,
        "prompts_generated": True,
        "user_config": {name.lower(): key | {"title": f"{vendor} API key"} for name, vendor in KEYS.items()},
        "compatibility": {"platforms": [platform.os]},
    }


def registry_entry(release: Release) -> Json:
    """It names the npm package alone, since the registry cannot say which platform a bundle is for."""
    variables = [
        {"name": name, "description": f"{vendor} API key. {KEY_HELP}", "isSecret": True} for name, vendor in KEYS.items()
    ]
    return {
        "$schema": "https://static.modelcontextprotocol.io/schemas/2025-12-11/server.schema.json",
        "name": release.registry_name,
        "description": DESCRIPTION,
        "version": release.version,
        "repository": {"url": release.url, "source": "github"},
        "packages": [
            {
                "registryType": "npm",
                "identifier": release.npm_name,
                "version": release.version,
                "transport": {"type": "stdio"},
                "packageArguments": [{"type": "positional", "value": "mcp"}],
                "environmentVariables": variables,
            }
        ],
    }
