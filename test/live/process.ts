/** A model server as a child process on loopback. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import path from "node:path";
import { cacheFolder } from "../../embedded/cache";
import { serverEnv } from "../../embedded/programs";
import { until } from "../support/wait";

export const LOGS = process.env.LIVE_LOGS ?? path.join(cacheFolder(), "live-logs");

const START_TIMEOUT_MS = 5 * 60_000;

export interface Launch {
  file: string;
  args: string[];
  env?: Record<string, string>;
}

/** Resolves once `readyPath` answers. The server sees none of our keys. */
export async function startProcess(readyPath: string, launchOn: (port: number) => Launch) {
  const port = await findFreePort();
  const { file, args, env } = launchOn(port);
  const logFile = path.join(LOGS, `${path.basename(file)}.log`);
  const log = openSync(logFile, "a");
  const child = spawn(file, args, { env: serverEnv(env), stdio: ["ignore", log, log] });
  closeSync(log);
  const exited = once(child, "exit");
  const url = `http://127.0.0.1:${port}`;

  async function stop() {
    child.kill();
    await exited;
  }
  async function isReady() {
    if (child.exitCode !== null || child.signalCode) throw new Error(`${file} ended: see ${logFile}`);
    return (await fetch(url + readyPath).catch(() => undefined))?.ok;
  }
  await until(isReady, START_TIMEOUT_MS).catch(async (error) => {
    await stop();
    throw error;
  });
  return { url, stop };
}

async function findFreePort() {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), "close");
  return port;
}
