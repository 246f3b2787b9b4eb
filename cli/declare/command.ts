import type { Command } from "commander";

interface Declaration {
  /** One line, for the list of commands. */
  summary: string;
  details?: string;
  /** Each without the leading `butler`, unless it holds that word. */
  examples: string[];
}

/** Every command has `--json` and examples. */
export function declare(parent: Command, name: string, { summary, details, examples }: Declaration): Command {
  const lines = examples.map((example) => `  $ ${/\bbutler /.test(example) ? "" : "butler "}${example}`);
  return parent
    .command(name)
    .summary(summary)
    .description(
      [`${summary.charAt(0).toUpperCase()}${summary.slice(1)}.`, details].filter(Boolean).join(" "),
    )
    .option("--json", "print the result as JSON")
    .addHelpText("after", `\nExamples:\n${lines.join("\n")}`);
}

export async function exitWith(code: Promise<number>): Promise<void> {
  process.exitCode = await code;
}
