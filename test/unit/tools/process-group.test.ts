import { once } from "node:events";
import { execa } from "execa";
import { startProcessGroup } from "../../../activities/process-group";
import { findProcess } from "../../../embedded/processes";
import { waitUntil } from "../../../embedded/wait";

/** Like `npx`, it starts the real program and passes no signal on. It prints that program's pid. */
const WRAPPER = ["-c", "sleep 60 & echo $!; wait"];
const readPid = async (stdout) => Number(String((await once(stdout, "data"))[0]));

test("stopping a group also stops what its first process started", async () => {
  const { child, stop } = await startProcessGroup("/bin/sh", WRAPPER, {});
  const pid = await readPid(child.stdout);
  await stop("SIGTERM");
  expect(await waitUntil(() => !findProcess(pid), 10_000)).toBe(true);
});

// When this fails, execa can replace process-group.ts.
test("execa leaves that process running, and does not return until it ends", async () => {
  const cancel = new AbortController();
  const child = execa("/bin/sh", WRAPPER, { detached: true, cancelSignal: cancel.signal, reject: false });
  const returned = jest.fn();
  const result = child.then(returned);
  const pid = await readPid(child.stdout);
  cancel.abort();
  await once(child, "exit");
  try {
    expect(findProcess(pid)).toBeDefined();
    expect(returned).not.toHaveBeenCalled();
  } finally {
    process.kill(pid, "SIGKILL");
    await result;
  }
});
