import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { findRunningServer, lockHome } from "../../../embedded/home-lock";
import { afterTest, awkwardHome, startBystander, startOtherButler, tempFolder } from "../../support/embedded";

test("a second server is refused with the first one's pid and url, until that is killed", async () => {
  const home = awkwardHome();
  const other = await startOtherButler(home);

  expect(await findRunningServer(home)).toEqual({ pid: other.pid, url: "http://127.0.0.1:4321" });
  await expect(lockHome(home)).rejects.toMatchObject({
    code: "home_in_use",
    message: expect.stringContaining(`(pid ${other.pid}, http://127.0.0.1:4321)`),
  });

  await other.kill();
  expect(await findRunningServer(home)).toBeUndefined();
  const lock = await lockHome(home);
  expect(await findRunningServer(home)).toEqual({ pid: process.pid });
  await lock.release();
  expect(await findRunningServer(home)).toBeUndefined();
});

test("of four servers that start at once, one gets the home", async () => {
  const home = awkwardHome();
  const servers = await Promise.all([1, 2, 3, 4].map(() => startOtherButler(home)));
  expect(servers.map(({ error }) => error).filter(Boolean)).toEqual(Array(3).fill("home_in_use"));
});

test("a stranger that has the old server's pid is not taken for it", async () => {
  const home = awkwardHome();
  await (await startOtherButler(home)).kill();
  const stranger = await startBystander();
  const file = path.join(home, "run", "server.json");
  fs.writeFileSync(file, JSON.stringify({ ...JSON.parse(fs.readFileSync(file, "utf8")), pid: stranger.pid }));

  expect(await findRunningServer(home)).toBeUndefined();
});

test("a copy of a running home has no server", async () => {
  const [home, copy] = [tempFolder(), tempFolder()];
  const lock = await lockHome(home);
  afterTest(() => lock.release());
  fs.cpSync(home, copy, { recursive: true });

  expect(await findRunningServer(copy)).toBeUndefined();
});

test("git ignores a home", async () => {
  const repository = tempFolder();
  execFileSync("git", ["init", "--quiet"], { cwd: repository });
  await (await lockHome(path.join(repository, "data"))).release();

  expect(execFileSync("git", ["status", "--porcelain"], { cwd: repository, encoding: "utf8" })).toBe("");
});

test("a home that is a file is refused", async () => {
  const home = path.join(tempFolder(), "file");
  fs.writeFileSync(home, "");
  await expect(lockHome(home)).rejects.toMatchObject({ code: "home_unusable" });
});
