import { existsSync, readFileSync } from "node:fs";
import { parse, TomlError } from "smol-toml";
import { ButlerError, messageOf } from "../domain/errors";
import { type Environment, parseSettings, type Settings } from "../domain/settings";

function readToml(path: string): Record<string, unknown> {
  try {
    return parse(new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(path)));
  } catch (error) {
    const where = error instanceof TomlError ? `, line ${error.line}` : "";
    throw new ButlerError(
      "invalid_settings",
      `Can't read ${path}${where}: ${messageOf(error).split("\n")[0]}`,
      { cause: error },
    );
  }
}

export function loadSettings(env: Environment): Settings {
  const path = env.BUTLER_CONFIG?.trim() || (existsSync("butler.toml") ? "butler.toml" : undefined);
  return parseSettings(path ? readToml(path) : {}, env);
}
