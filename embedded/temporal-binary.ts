import fs from "node:fs";
import path from "node:path";
import { findInstalled, installOnce } from "./cache";
import { findCondaBin } from "./conda";
import type { LocalOptions } from "./options";
import { findOnPath, isProgram, run } from "./programs";

const SDK_FOLDER = "temporal-sdk-download";

// The SDK downloads only as part of starting a server. That is done in a child, since it would
// otherwise install Temporal's process-wide runtime before the worker can configure it.
const DOWNLOAD_SCRIPT = `
const [, sdk, downloadDir] = process.argv;
process.env.no_grpc_proxy = "localhost,127.0.0.1";
require(sdk)
  .TestWorkflowEnvironment.createLocal({ server: { executable: { type: "cached-download", downloadDir } } })
  .then((environment) => environment.teardown())
  .catch((error) => {
    console.error("Error: " + error.message);
    process.exit(1);
  });
`;

/** The `temporal` program: from PATH, else from conda-forge, else from the SDK's own download. */
export async function getTemporalBinary(say: LocalOptions["say"]): Promise<string> {
  const [onPath] = findOnPath("temporal");
  if (onPath) return onPath;

  const condaBin = await findCondaBin({ spec: "temporalio-cli", title: "Temporal" }, say);
  if (condaBin) return path.join(condaBin, "temporal");

  const installer = { name: SDK_FOLDER, title: "Temporal", install: download };
  return getDownloaded(findInstalled(SDK_FOLDER) ?? (await installOnce(installer, say)));
}

async function download(folder: string, fd: number): Promise<void> {
  fs.mkdirSync(folder);
  const args = ["-e", DOWNLOAD_SCRIPT, require.resolve("@temporalio/testing"), folder];
  await run({ file: process.execPath, args, fd }).catch((cause: Error) => {
    const advice = "Put temporal or micromamba on PATH, or set TEMPORAL_ADDRESS.";
    throw new Error(`${cause.message}. ${advice}`, { cause });
  });
  getDownloaded(folder);
}

function getDownloaded(folder: string): string {
  const files = fs.readdirSync(folder).map((name) => path.join(folder, name));
  const program = files.find(isProgram);
  if (!program) throw new Error(`the download left no program in ${folder}`);
  return program;
}
