import { spawn } from "node:child_process";
import { once } from "node:events";
import { endProcess, findProcess } from "../../../embedded/processes";
import { afterTest, eventually, startNode } from "../../support/embedded";

test("a zombie is not a live process", async () => {
  // `cat` never collects the child that it inherits from the shell.
  const parent = spawn("/bin/sh", ["-c", "tail -f /dev/null & echo $!; exec cat"]);
  afterTest(() => parent.kill());
  const pid = Number(String((await once(parent.stdout, "data"))[0]));
  parent.stdin.write("the shell is gone\n");
  await once(parent.stdout, "data");

  process.kill(pid, "SIGKILL");

  await eventually(() => expect(findProcess(pid)).toBeUndefined());
  expect(process.kill(pid, 0)).toBe(true);
});

test("a process that ignores the gentle signal is killed", async () => {
  const stubborn = await startNode([
    "-e",
    "process.on('SIGTERM', () => {}); console.log('up'); setInterval(() => {}, 1000)",
  ]);

  await endProcess(findProcess(stubborn.pid)!, ["SIGTERM"], 50);

  expect(await stubborn.exited).toEqual([null, "SIGKILL"]);
});
