/** How each CLI is asked one question with its tools off. No prompt is ever an argument. */
import { join } from "node:path";
import type { CliPreset } from "../../../domain/cli-provider";
import { type Output, readClaude, readCodex, readCopilot, readGemini, readGrok } from "./outputs";
import type { Invocation } from "./process";

export interface Preset {
  invoke: (prompt: string, folder: string) => Invocation;
  read: (stdout: string) => Output;
  /** The variables that say where its login is. None is a key. */
  variables: string[];
}

const words = (...lines: string[]): string[] => lines.join(" ").split(" ");

export const CUSTOM: Preset = {
  invoke: (stdin) => ({ args: [], stdin }),
  read: (stdout) => ({ text: stdout.trimEnd() }),
  variables: [],
};

export const PRESETS: Record<CliPreset, Preset> = {
  claude: {
    invoke: (stdin) => ({
      args: words(
        "-p --output-format json --tools= --strict-mcp-config --safe-mode --no-session-persistence",
      ),
      stdin,
    }),
    read: readClaude,
    variables: ["CLAUDE_CONFIG_DIR"],
  },
  codex: {
    invoke: (stdin) => ({
      args: words("exec --json --skip-git-repo-check --ephemeral --sandbox read-only --disable shell_tool"),
      stdin,
    }),
    read: readCodex,
    variables: ["CODEX_HOME"],
  },
  gemini: {
    invoke(stdin, folder) {
      const policy = join(folder, "policy.toml");
      return {
        args: [...words("--output-format json --skip-trust --policy"), policy],
        stdin,
        files: { [policy]: '[[rule]]\ntoolName = "*"\ndecision = "deny"\npriority = 999\n' },
      };
    },
    read: readGemini,
    variables: ["GEMINI_CLI_HOME", "GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION"],
  },
  copilot: {
    invoke: (stdin) => ({
      args: words("--output-format json --available-tools=none --disable-builtin-mcps"),
      stdin,
    }),
    read: readCopilot,
    variables: ["COPILOT_HOME", "GH_CONFIG_DIR", "GH_HOST"],
  },
  grok: {
    invoke(prompt, folder) {
      const file = join(folder, "prompt.txt");
      return {
        args: [...words("--output-format json --tools none --prompt-file"), file],
        files: { [file]: prompt },
      };
    },
    read: readGrok,
    variables: ["GROK_HOME"],
  },
};
