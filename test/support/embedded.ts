import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { Client } from "pg";
import pino from "pino";
import { waitUntil } from "../../embedded/wait";

export const PROJECT = path.resolve(__dirname, "../..");
export const isRoot = process.getuid?.() === 0;

const cleanUps: (() => unknown)[] = [];

afterEach(async () => {
  for (const cleanUp of cleanUps.splice(0).reverse()) await cleanUp();
});

export function afterTest(cleanUp: () => unknown) {
  cleanUps.push(cleanUp);
}

/** `test`, or a skipped test whose name says what it lacks. */
export function testIf(condition: boolean, need: string) {
  return (name: string, body: () => Promise<void>) =>
    condition ? test(name, body) : test.skip(`${name} (needs ${need})`, body);
}

/** A new folder of mode 700. */
export function tempFolder() {
  const folder = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "butler-local-")));
  afterTest(() => fs.rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** A home whose path is private, longer than a socket's may be, and awkward in a shell or a URL. */
export function awkwardHome() {
  return path.join(tempFolder(), "it's a home? #1", "long".repeat(40));
}

export function optionsFor(home: string) {
  const said: string[] = [];
  return { home, said, log: pino({ level: "silent" }), say: (line: string) => void said.push(line) };
}

export async function started<T extends { stop(): Promise<void> }>(starting: Promise<T>) {
  const server = await starting;
  afterTest(() => server.stop());
  return server;
}

export function setEnv(name: string, value: string) {
  const old = process.env[name];
  process.env[name] = value;
  afterTest(() => (old === undefined ? delete process.env[name] : (process.env[name] = old)));
}

/** An empty cache that root's unprivileged user can reach too. */
export function useEmptyCache() {
  const folder = fs.realpathSync(fs.mkdtempSync("/tmp/butler-cache-"));
  fs.chmodSync(folder, 0o755);
  afterTest(() => fs.rmSync(folder, { recursive: true, force: true }));
  setEnv("XDG_CACHE_HOME", folder);
  return path.join(folder, "butler");
}

export async function query(url: string, sql: string) {
  const client = new Client(url);
  client.on("error", () => undefined);
  try {
    await client.connect();
    return (await client.query(sql)).rows;
  } finally {
    await client.end();
  }
}

/** Waits until `check` stops throwing. */
export async function eventually(check: () => unknown) {
  const passes = () =>
    Promise.resolve()
      .then(check)
      .then(
        () => true,
        () => false,
      );
  if (!(await waitUntil(passes, 20_000))) await check();
}

/** Starts Node in a process that ends with the test, and waits for its first line of output. */
export async function startNode(args: string[]) {
  const child = spawn(process.execPath, args, { detached: true, stdio: ["ignore", "pipe", "inherit"] });
  const exited = once(child, "exit");
  const kill = async () => {
    child.kill("SIGKILL");
    await exited;
  };
  afterTest(kill);
  const [line] = await Promise.race([once(child.stdout, "data"), exited]);
  return { pid: child.pid!, line: String(line).trim(), kill, exited };
}

export function startBystander() {
  return startNode(["-e", "console.log('up'); setInterval(() => {}, 1000)"]);
}

/** Another Butler, which locks `home` and starts the named services in it. */
export async function startOtherButler(home: string, ...services: ("postgres" | "temporal")[]) {
  const butler = await startNode([path.join(__dirname, "other-butler.js"), home, ...services]);
  return { ...butler, ...JSON.parse(butler.line) };
}
