/** Butler as real processes, for tests of start-up, signals and crashes. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { stringify } from "smol-toml";
import { findRecordedProcess } from "../../embedded/pid-file";
import { endProcess } from "../../embedded/processes";
import { until } from "./wait";

export const ROOT = path.join(__dirname, "..", "..");

/** A first start creates a Postgres cluster and Temporal's tables, beside other tests that do the same. */
const PRINTS_WITHIN_MS = 55_000;

type Env = Record<string, string | undefined>;

/** A working directory with its own butler.toml and home. `close` ends whatever was launched from it. */
export function createPlace(toml: object = {}, baseEnv: Env = {}, root = ROOT) {
  const cwd = mkdtempSync(path.join(tmpdir(), "butler-place-"));
  writeFileSync(path.join(cwd, "butler.toml"), stringify(toml));
  const home = path.join(cwd, ".butler");
  const launched: { stop(): Promise<unknown> }[] = [];

  function launch(script: string, args: string[], env: Env) {
    // Nothing of the developer's own environment, such as a real key, may reach a test.
    const { PATH, HOME, XDG_CACHE_HOME } = process.env;
    const child = spawn(process.execPath, [path.join(root, script), ...args], {
      cwd,
      env: { PATH, HOME, XDG_CACHE_HOME, BUTLER_PORT: "0", ...baseEnv, ...env },
    });
    const output = { stdout: "", stderr: "" };
    child.stdout.setEncoding("utf8").on("data", (text) => (output.stdout += text));
    child.stderr.setEncoding("utf8").on("data", (text) => (output.stderr += text));
    const exited = once(child, "close").then(([code]) => ({ code, ...output }));
    const isAlive = () => child.exitCode === null && child.signalCode === null;
    const handle = {
      child,
      output,
      exited,
      isAlive,
      /** Waits for a line on stdout. */
      printed: (pattern: RegExp) =>
        until(() => {
          const match = pattern.exec(output.stdout);
          if (!match && !isAlive()) throw new Error("It has ended.");
          return match;
        }, PRINTS_WITHIN_MS).catch((cause) => {
          throw new Error(`It did not print ${pattern}. Its output: ${JSON.stringify(output)}`, { cause });
        }),
      stop(signal: NodeJS.Signals = "SIGTERM") {
        child.kill(signal);
        // A process that a test has frozen would not act on it.
        child.kill("SIGCONT");
        return exited;
      },
    };
    launched.push(handle);
    return handle;
  }

  /** `kill -9` of one of this home's embedded servers, if it runs. Says whether it did. */
  async function kill(service: "postgres" | "temporal") {
    const recorded = findRecordedProcess(home, service);
    if (recorded) await endProcess(recorded, [], 0);
    return Boolean(recorded);
  }

  return {
    cwd,
    home,
    kill,
    butler: (args: string[], env: Env = {}) => launch("dist/cli/main.js", args, env),
    async start(env: Env = {}) {
      const server = launch("dist/cli/main.js", ["start"], env);
      return { ...server, url: (await server.printed(/API +(\S+)\n[^]*Model/))[1]! };
    },
    /** A worker alone. It kills itself at `dieAt`: a fault point, with `@butler` or `@child` to say whose. */
    async worker({ dieAt, ...env }: Env = {}) {
      const worker = launch("test/support/worker-process.js", dieAt ? [dieAt] : [], env);
      await worker.printed(/ready/);
      return worker;
    },
    async close() {
      await Promise.all(launched.map((each) => each.stop()));
      // A Butler that was killed leaves them running.
      await Promise.all([kill("postgres"), kill("temporal")]);
      rmSync(cwd, { recursive: true, force: true });
    },
  };
}

export type Place = ReturnType<typeof createPlace>;
