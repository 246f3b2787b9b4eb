import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { call, say } from "./model";
import { ROOT } from "./process";
import type { Butler } from "./server";
import { until } from "./wait";

const official = (name: string) =>
  path.join(ROOT, "node_modules/@modelcontextprotocol", name, "dist/index.js");
export const FILESYSTEM = official("server-filesystem");
export const EVERYTHING = official("server-everything");

export function writeFiles(folder: string, files: Record<string, string | Buffer>) {
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
    writeFileSync(path.join(folder, name), text);
  }
}

/** The folder of a butler.toml, with no node_modules. */
export function createFolder(files: Record<string, string> = {}) {
  const root = realpathSync(mkdtempSync(path.join(tmpdir(), "butler-tools-")));
  writeFiles(root, files);
  const at = (name: string) => path.join(root, name);
  return {
    root,
    at,
    read: (name: string) => readFileSync(at(name), "utf8"),
    env: { BUTLER_CONFIG: at("butler.toml"), BUTLER_HOME: at(".butler") },
    remove: () => rmSync(root, { recursive: true, force: true }),
  };
}

/** The Butler makes the call that the task's input names, and answers with the start of its result. */
export const relay = ({ turn, request, news }) =>
  turn === 1 ? call(...(JSON.parse(request) as [string, object])) : say(news.join().slice(0, 3000));

export const order = (name: string, args = {}) => JSON.stringify([name, args]);

export async function use(butler: Butler, name: string, args = {}) {
  butler.model.play(relay);
  const task = await butler.run(order(name, args));
  expect(task.status).toBe("completed");
  return task.output!;
}

export const listed = (api: Pick<Butler, "get">, ...names: string[]) =>
  until(async () => {
    const catalog = await api.get("/tools");
    return names.every((name) => catalog.items.some((item) => item.name === name)) && catalog;
  });
