/** Lists a release's settings from its schema. Today's code is asked through `parseSettings` alone. */
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { compileFunction } from "node:vm";

export interface RecordedSettings {
  /** A key's path has `NAME` where the user chooses the name. `values` are those of an enum. */
  settings: { path: string[]; values: string[] }[];
  variables: string[];
}

function listKeys(schema, keys: string[]): RecordedSettings["settings"] {
  const tables = { ...schema.properties };
  if (schema.additionalProperties?.properties) tables.NAME = schema.additionalProperties;
  const inner = Object.entries(tables).flatMap(([key, table]) => listKeys(table, [...keys, key]));
  return inner.length > 0 ? inner : [{ path: keys, values: schema.enum ?? [] }];
}

export function listRecordedSettings(releaseDir: string): RecordedSettings {
  const file = require.resolve(path.join(releaseDir, "dist", "domain", "settings"));
  const load = createRequire(file);
  // The module keeps its schema to itself.
  const source = `${readFileSync(file, "utf8")}\nreturn settings;`;
  const schema = compileFunction(source, ["require", "exports"])(load, {});
  const { env, ...properties } = load("zod").toJSONSchema(schema, {
    io: "input",
    unrepresentable: "any",
  }).properties;
  return { settings: listKeys({ properties }, []), variables: Object.keys(env.properties) };
}
