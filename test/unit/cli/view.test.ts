import { stripVTControlCharacters } from "node:util";
import { treeView } from "../../../cli/view";

beforeEach(() => void jest.useFakeTimers());
afterEach(() => void jest.useRealTimers());

/** `start` adds an agent, and returns the rows that were written for it. */
async function openTerminal(size: { columns: number; rows: number }) {
  let written = "";
  const view = await treeView({ ...size, isTTY: true, write: (text) => (written += text) } as never);
  return function start(agentId: string, parentId: string | null, instruction?: string) {
    written = "";
    view.show({ type: "agent.started", agentId, parentId, assistant: agentId, instruction } as never);
    jest.runAllTimers();
    return stripVTControlCharacters(written).trimEnd().split("\n");
  };
}

test("an agent that starts in the middle of the tree moves the rows below it down", async () => {
  const start = await openTerminal({ columns: 80, rows: 24 });
  start("butler", null);
  start("code", "butler");
  start("life", "butler");
  expect(start("research", "code")).toEqual(["● butler", "├─ ● code", "│  └─ ● research", "└─ ● life"]);
});

test("a row is cut at the terminal's width, also in wide characters", async () => {
  const start = await openTerminal({ columns: 19, rows: 24 });
  expect(start("butler", null, "規劃京都五日遊的行程")).toEqual(["● butler  規劃京都…"]);
});

test("a terminal that reports no size still shows the tree", async () => {
  const start = await openTerminal({ columns: 0, rows: 0 });
  expect(start("butler", null, "Plan a trip")).toEqual(["● butler  Plan a trip"]);
});
