import fs from "node:fs";
import path from "node:path";
import { cacheFolder, findInstalled } from "../../../embedded/cache";
import { findCondaBin } from "../../../embedded/conda";
import { isRoot, setEnv, tempFolder, testIf, useEmptyCache } from "../../support/embedded";

const TOOL = { spec: "tool=2", title: "Tool" };
const quiet = () => undefined;

/** Puts first on PATH a micromamba that makes its prefix, then runs `script`. Returns its calls. */
function fakeMicromamba(script: string) {
  const folder = tempFolder();
  const calls = path.join(folder, "calls");
  const text = `#!/bin/sh\necho "$*" >> "${calls}"\nmkdir -p "$5/bin"\ncd "$5"\n${script}\n`;
  fs.writeFileSync(path.join(folder, "micromamba"), text, { mode: 0o755 });
  setEnv("PATH", `${folder}:${process.env.PATH}`);
  return () => fs.readFileSync(calls, "utf8").trim().split("\n");
}

test("two starts at once install once, from conda-forge only", async () => {
  const bin = path.join(useEmptyCache(), "tool-2", "bin");
  const calls = fakeMicromamba("touch bin/tool");

  expect(await Promise.all([findCondaBin(TOOL, quiet), findCondaBin(TOOL, quiet)])).toEqual([bin, bin]);
  expect(calls()).toEqual([expect.stringMatching(/--override-channels --channel conda-forge tool=2$/)]);

  setEnv("PATH", "");
  expect(await findCondaBin(TOOL, quiet)).toBe(bin);
});

test("an install that was cut short is not used, and is begun again", async () => {
  useEmptyCache();
  fakeMicromamba("touch bin/half; echo 'critical: disk full' >&2; kill -9 $$");
  await expect(findCondaBin(TOOL, quiet)).rejects.toMatchObject({
    code: "install_failed",
    message: expect.stringMatching(/^Could not install Tool .*disk full$/),
  });
  expect(findInstalled("tool-2")).toBeUndefined();

  fakeMicromamba("touch bin/tool");
  expect(fs.readdirSync((await findCondaBin(TOOL, quiet))!)).toEqual(["tool"]);
});

testIf(isRoot, "root")("root's cache is never in a private folder", async () => {
  setEnv("XDG_CACHE_HOME", tempFolder());
  expect(cacheFolder()).toBe("/var/cache/butler");
});
