/** How each CLI is asked one question with its tools off. No prompt is ever an argument. */
import { join } from "node:path";
import type { CliPreset } from "../../../domain/settings/cli-provider";
import { type Output, readClaude, readCodex, readCopilot, readGemini, readGrok } from "./outputs";
import type { Invocation } from "./process";

export interface Preset {
  invoke: (prompt: string, folder: string) => Invocation;
  read: (stdout: string) => Output;
  /** The variables that say where its login is. None is a key. */
  variables: string[];
  /** Switches that it has no flag for. */
  env?: Record<string, string>;
}

const words = (...lines: string[]): string[] => lines.join(" ").split(" ");

/** For a CLI that reads its prompt from stdin, and needs no file. */
function withFlags(...lines: string[]): Preset["invoke"] {
  return (stdin) => ({ args: words(...lines), stdin });
}

const CODEX_FEATURES = words("shell_tool view_image multi_agent goals apps plugins hooks image_generation");

/** Gemini takes any `@` for the start of a file's name, even inside a word, unless a backslash comes first. */
function escapeMentions(prompt: string): string {
  if (!prompt.includes("@")) return prompt;
  const note = "Each @ above has had a backslash put before it. Leave that out when you write.";
  return `${prompt}\n${note}\n`.replaceAll("@", "\\@");
}

export const CUSTOM: Preset = {
  invoke: (stdin) => ({ args: [], stdin }),
  read: (stdout) => ({ text: stdout.trimEnd() }),
  variables: [],
};

export const PRESETS: Record<CliPreset, Preset> = {
  claude: {
    invoke: withFlags(
      "-p --output-format json --tools= --strict-mcp-config --safe-mode --no-session-persistence",
    ),
    read: readClaude,
    variables: ["CLAUDE_CONFIG_DIR"],
    // Even with no tools, it would read any file that the prompt names as `@path`.
    env: { CLAUDE_CODE_DISABLE_ATTACHMENTS: "1" },
  },
  codex: {
    invoke: withFlags(
      "exec --json --skip-git-repo-check --ephemeral --sandbox read-only",
      // The MCP servers of the user's configuration would run outside the sandbox.
      "--ignore-user-config --ignore-rules --config web_search=disabled",
      ...CODEX_FEATURES.map((feature) => `--disable ${feature}`),
    ),
    read: readCodex,
    variables: ["CODEX_HOME"],
  },
  gemini: {
    invoke(prompt, folder) {
      const policy = join(folder, "policy.toml");
      return {
        args: [...words("--output-format json --skip-trust --policy"), policy],
        stdin: escapeMentions(prompt),
        files: { [policy]: '[[rule]]\ntoolName = "*"\ndecision = "deny"\npriority = 999\n' },
      };
    },
    read: readGemini,
    variables: ["GEMINI_CLI_HOME", "GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION"],
  },
  copilot: {
    invoke: withFlags(
      "--output-format json --available-tools=none --disable-builtin-mcps",
      "--no-custom-instructions --no-auto-update --no-remote-export",
    ),
    read: readCopilot,
    variables: ["COPILOT_HOME", "GH_CONFIG_DIR", "GH_HOST"],
  },
  grok: {
    invoke(prompt, folder) {
      const file = join(folder, "prompt.txt");
      return {
        args: [
          ...words(
            "--output-format json --verbatim --no-subagents --disable-web-search",
            // An allow-list with no known name leaves every tool on, so one is allowed and then removed.
            "--tools todo_write --disallowed-tools todo_write,search_tool,use_tool --prompt-file",
          ),
          file,
        ],
        // It reads any file that the prompt names as `@path`, even with no tools and with `--verbatim`.
        files: { [file]: prompt.replace(/(?<![a-z\d])@|@(?![a-z\d])/gi, "\uFF20") },
      };
    },
    read: readGrok,
    variables: ["GROK_HOME"],
  },
};
