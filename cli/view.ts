/** A task's progress on stderr: a tree that is drawn over itself, or plain lines. */
import type { TaskEvent } from "../domain/contracts/events";
import { say } from "./output";
import { AgentTree } from "./tree";

const FRAME_MS = 80;
// With no wrapping a row is one line, whatever the width of its characters.
const WRAP_OFF = "\x1b[?7l";
const WRAP_ON = "\x1b[?7h";

export interface View {
  take(event: TaskEvent): void;
  /** Leaves what is shown where it is, so that other text can follow. */
  settle(): void;
}

export function lineView(describe: (event: TaskEvent) => string | undefined): View {
  return {
    take(event) {
      const line = describe(event);
      if (line) say(line);
    },
    settle() {},
  };
}

export function treeView(stream: NodeJS.WriteStream): View {
  const tree = new AgentTree();
  let height = 0;
  let frame: NodeJS.Timeout | undefined;
  function draw(): void {
    clearTimeout(frame);
    frame = undefined;
    // The cursor can't go back to a row that has left the screen.
    const rows = tree.draw(stream, Math.max((stream.rows || 24) - 2, 2));
    stream.moveCursor(0, -height);
    stream.cursorTo(0);
    stream.clearScreenDown();
    stream.write(`${WRAP_OFF}${rows.map((row) => `${row}\n`).join("")}${WRAP_ON}`);
    height = rows.length;
  }
  return {
    take(event) {
      tree.take(event);
      frame ??= setTimeout(draw, FRAME_MS);
    },
    settle() {
      if (frame) draw();
      height = 0;
    },
  };
}
