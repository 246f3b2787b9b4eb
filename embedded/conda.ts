import path from "node:path";
import { findInstalled, installOnce } from "./cache";
import type { LocalOptions } from "./options";
import { findOnPath, run } from "./programs";

/** The package's bin folder, after installing it if need be. Undefined if that needs micromamba and there is none. */
export async function findCondaBin(
  { spec, title }: { spec: string; title: string },
  say: LocalOptions["say"],
): Promise<string | undefined> {
  const name = spec.replace("=", "-");
  const installed = findInstalled(name);
  if (installed) return path.join(installed, "bin");

  const [micromamba] = findOnPath("micromamba");
  if (!micromamba) return undefined;
  const install = async (folder: string, fd: number): Promise<void> => {
    const create = ["create", "--yes", "--quiet", "--prefix", folder];
    const source = ["--override-channels", "--channel", "conda-forge", spec];
    // The umask lets the user that root's Postgres runs as read the files.
    const args = ["-c", 'umask 022; exec "$@"', "sh", micromamba, ...create, ...source];
    await run({ file: "/bin/sh", args, fd });
  };
  return path.join(await installOnce({ name, title, install }, say), "bin");
}
