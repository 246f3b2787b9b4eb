/** Which MCP servers there are: those of .mcp.json and of the settings. */
import { existsSync, readFileSync } from "node:fs";
import path from "node:path";
import { z } from "zod";
import { broken, type SourceState } from "../../../domain/contracts/tool-catalog";
import { messageOf } from "../../../domain/errors";
import type { Environment } from "../../../domain/settings";
import { mcpServer, type McpServerSettings } from "../../../domain/settings/tools";
import { decodeText, parseJson } from "../../../domain/text-file";
import { describeFields, fieldErrors, httpUrl } from "../../../domain/validation";

export interface ServerConfig extends McpServerSettings {
  name: string;
  cwd: string;
  /** The HTTP transport that came before the streamable one. */
  isSse: boolean;
  /** Kept out of error messages. */
  secrets: string[];
}

const FILE = ".mcp.json";
const entries = z.record(z.string(), z.unknown());
const document = z.object({ mcpServers: entries.optional(), servers: entries.optional() });
// Other programs keep their own keys in this file, among them a `timeout` in other units.
const entry = z.object({ ...mcpServer.omit({ timeout: true }).shape, type: z.string().optional() });

function parse<Schema extends z.ZodType>(schema: Schema, value: unknown): z.output<Schema> {
  const parsed = schema.safeParse(value);
  if (!parsed.success) throw new Error(describeFields(fieldErrors(parsed.error, value)));
  return parsed.data;
}

function readEntries(file: string): Record<string, unknown> {
  if (!existsSync(file)) return {};
  const { mcpServers, servers } = parse(document, parseJson(decodeText(readFileSync(file))));
  const found = mcpServers ?? servers;
  if (!found) throw new Error('It has no "mcpServers".');
  return found;
}

function resolve(
  name: string,
  server: McpServerSettings & { type?: string },
  folder: string,
  variables: Environment,
): ServerConfig {
  const expanded: string[] = [];
  const expand = (text: string): string =>
    text.replace(/\$\{(?:env:)?(\w+)(?::-([^}]*))?\}/g, (_, variable: string, fallback?: string) => {
      if (variable === "workspaceFolder") return folder;
      const value = variables[variable] || (fallback ?? variables[variable]);
      if (value === undefined) throw new Error(`The variable ${variable} is not set.`);
      expanded.push(value);
      return value;
    });
  const expandAll = (values: Record<string, string> = {}): Record<string, string> =>
    Object.fromEntries(Object.entries(values).map(([key, value]) => [key, expand(value)]));

  if (!server.command && !server.url) throw new Error("It needs a command or a url.");
  const [env, headers] = [expandAll(server.env), expandAll(server.headers)];
  const url = server.url && expand(server.url);
  if (url) parse(z.object({ url: httpUrl }), { url });
  const cwd = path.resolve(folder, expand(server.cwd ?? "."));
  if (!existsSync(cwd)) throw new Error(`Its cwd, ${cwd}, does not exist.`);
  const launch = { command: server.command && expand(server.command), args: server.args?.map(expand) };
  // A short value, such as "true", is no secret and would blot out other words.
  const secrets = [...Object.values(env), ...Object.values(headers), ...expanded].filter(
    ({ length }) => length >= 8,
  );
  return { ...server, ...launch, name, env, headers, url, cwd, isSse: server.type === "sse", secrets };
}

export function readServers(
  folder: string,
  settings: Record<string, McpServerSettings>,
  variables: Environment,
): { configs: ServerConfig[]; problems: SourceState[] } {
  const configs: ServerConfig[] = [];
  const problems: SourceState[] = [];
  let listed: Record<string, unknown> = {};
  try {
    listed = readEntries(path.join(folder, FILE));
  } catch (error) {
    problems.push(broken(FILE, messageOf(error)));
  }
  for (const name of new Set([...Object.keys(listed), ...Object.keys(settings)])) {
    const own = settings[name] ?? {};
    if (own.disabled) continue;
    try {
      const server = own.command || own.url ? own : { ...parse(entry, listed[name] ?? {}), ...own };
      if (!server.disabled) configs.push(resolve(name, server, folder, variables));
    } catch (error) {
      problems.push(broken(name, messageOf(error)));
    }
  }
  return { configs, problems };
}
