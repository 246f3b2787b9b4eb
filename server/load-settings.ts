import { existsSync, readFileSync } from "node:fs";
import { parse, TomlError } from "smol-toml";
import { ButlerError, messageOf } from "../domain/errors";
import { type Environment, parseSettings, type Settings } from "../domain/settings";
import { decodeText, lookalikeHint } from "../domain/text-file";

function readToml(path: string): Record<string, unknown> {
  let text = "";
  try {
    text = decodeText(readFileSync(path));
    return parse(text);
  } catch (error) {
    const hint = error instanceof TomlError ? lookalikeHint(text.split("\n")[error.line - 1]) : "";
    const where = error instanceof TomlError ? `, line ${error.line}` : "";
    throw new ButlerError(
      "invalid_settings",
      `Can't read ${path}${where}: ${messageOf(error).split("\n")[0]}${hint}`,
      { cause: error },
    );
  }
}

export function loadSettings(env: Environment): Settings {
  const path = env.BUTLER_CONFIG?.trim() || (existsSync("butler.toml") ? "butler.toml" : undefined);
  return parseSettings(path ? readToml(path) : {}, env);
}
