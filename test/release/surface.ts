/** What a built checkout and its server offer to other programs. */
import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import path from "node:path";
import { promisify } from "node:util";

const node = async (args: string[], cwd: string) =>
  (await promisify(execFile)(process.execPath, args, { cwd })).stdout;

/** The first column of the sections of a command's help whose titles match. */
function termsOf(help: string, titles: string): string[] {
  const lines = help.match(new RegExp(`^${titles}:\n( .*\n?)+`, "gm"))?.join("") ?? "";
  return [...lines.matchAll(/^ {2}(\S.*?)(?: {2}|$)/gm)].map(([, term]) => term!);
}

const COMMAND_GROUPS = "(?!Options|Arguments|Examples)[\\w ]+";

async function listCommands(root: string, bin: string, words: string[] = []): Promise<string[]> {
  const help = await node([bin, ...words, "--help"], root);
  const name = ["butler", ...words].join(" ");
  const flags = termsOf(help, "Options").flatMap((term) => {
    const value = term.includes("<") ? " VALUE" : "";
    return term.match(/(?<!\S)--?[\w-]+/g)!.map((flag) => `${name} ${flag}${value}`);
  });
  const found = [name, ...flags];
  for (const word of termsOf(help, COMMAND_GROUPS).flatMap((term) => term.split(" ")[0]!.split("|")))
    if (word !== "help") found.push(...(await listCommands(root, bin, [...words, word])));
  return found;
}

/** Types leave no trace at run time, so they are read from the declarations. */
function listDeclared(file: string): string[] {
  const text = readFileSync(file, "utf8");
  const all = (pattern: RegExp) => [...text.matchAll(pattern)].map(([, found]) => found!);
  return [
    ...all(/^export (?:declare )?(?:abstract )?(?:class|interface|type|function|const) (\w+)/gm),
    ...all(/^export (?:type )?\{([^}]*)\}/gm).flatMap((names) => names.match(/\w+(?=\s*(,|$))/g) ?? []),
    ...all(/^export (?:type )?\* from "(.*)"/gm).flatMap((from) =>
      listDeclared(path.join(file, "..", `${from}.d.ts`)),
    ),
  ];
}

const LIST_VALUES = `JSON.stringify(Object.entries(require("durable-butler")).flatMap(([name, value]) => {
  const methods = [];
  for (let own = value?.prototype; own && own !== Object.prototype && own !== Error.prototype; own = Object.getPrototypeOf(own))
    methods.push(...Object.getOwnPropertyNames(own));
  return [name, ...methods.map((method) => name + "." + method)];
}))`;

export async function readSurface(root: string, api: { get(route: string): Promise<any> }) {
  const manifest = JSON.parse(readFileSync(path.join(root, "package.json"), "utf8"));
  const metrics: string = await api.get("/metrics");
  return {
    openapi: await api.get("/openapi.json"),
    commands: await listCommands(root, manifest.bin.butler),
    metrics: [...metrics.matchAll(/^# TYPE (.*)$/gm)].map(([, nameAndType]) => nameAndType!),
    exports: [
      ...Object.keys(manifest.exports).map((entry) => `entry ${entry}`),
      ...(JSON.parse(await node(["-p", LIST_VALUES], root)) as string[]),
      ...listDeclared(path.join(root, manifest.exports["."].types)).map((name) => `declared ${name}`),
    ],
  };
}
