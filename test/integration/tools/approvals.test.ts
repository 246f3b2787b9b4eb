import { writeFileSync } from "node:fs";
import { held } from "../../support/database";
import { call, delegate, say, spawn, together, wait } from "../../support/model";
import { useButler } from "../../support/server";
import { createFolder, FILESYSTEM, listed, order, relay } from "../../support/tools";
import { until } from "../../support/wait";

const folder = createFolder();
const options = (tasks = {}, approval = "writes") => ({
  env: folder.env,
  toml: { tasks, mcp: { files: { command: process.execPath, args: [FILESYSTEM, "."], approval } } },
});
const butler = useButler(options());
beforeAll(() => listed(butler, "files__edit_file"));
beforeEach(() => writeFileSync(folder.at("log"), "$"));
afterAll(folder.remove);

/** Each run adds the text once more. */
const adding = (text: string) => ({
  path: folder.at("log"),
  edits: [{ oldText: "$", newText: `${text};$` }],
});
const add = (text: string) => call("files__edit_file", adding(text));
const report = ({ news }) => say(news.join("|"));
const answer = (id: string, request, given: object) =>
  butler.request("POST", `/tasks/${id}/answers`, { requestId: request.id, ...given });
const ended = (id: string) =>
  until(async () => {
    const task = await butler.get(`/tasks/${id}`);
    return task.status === "completed" && task;
  });

test("a grandchild's call waits with no slot, survives a restart, and runs once with its arguments", async () => {
  const text = '素食 "<b>" 🙂';
  butler.model.play({
    butler: [delegate("research", "Go"), report],
    research: [spawn("code", "Go"), wait(), report],
    code: [add(text), say("Added.")],
  });
  const { id } = await butler.start("Go");
  const { pending } = await until(async () => {
    const task = await butler.get(`/tasks/${id}`);
    return task.status === "waiting" && butler.model.callsOf("research").length === 2 && task;
  });
  const { agents } = await butler.audit(id);
  const agentId = agents.find(({ depth }) => depth === 2).id;
  expect(pending).toMatchObject([{ kind: "approval", details: { agentId, tool: "files__edit_file" } }]);
  expect(pending[0].details.arguments).toEqual(adding(text));
  expect(pending[0].prompt).toContain(JSON.stringify(adding(text), null, 2));
  await until(async () => (await held(butler.db)).slots === 0);

  await butler.restart();
  expect(await butler.get(`/tasks/${id}`)).toMatchObject({ status: "waiting", pending });
  expect(folder.read("log")).toBe("$");
  const answers = await Promise.all([1, 2].map(() => answer(id, pending[0], { approved: true })));
  expect(answers.filter(({ status }) => status === 409)).toHaveLength(1);
  expect((await ended(id)).output).toContain("Added.");
  expect(folder.read("log")).toBe(`${text};$`);
});

test("two approvals in one turn are answered apart, and a denial has its reason", async () => {
  butler.model.play({ butler: [together(add("one"), add("two")), report] });
  const { id } = await butler.start("Go");
  const pending = await until(async () => {
    const task = await butler.get(`/tasks/${id}`);
    return task.pending.length === 2 && task.pending;
  });
  const [one, two] = ["one;", "two;"].map((text) => pending.find(({ prompt }) => prompt.includes(text)));

  await answer(id, two, { approved: true });
  await until(() => folder.read("log") === "two;$");
  expect((await butler.get(`/tasks/${id}`)).pending).toEqual([one]);
  await answer(id, one, { approved: false, text: "Too dear." });
  expect((await ended(id)).output).toMatch(/^[^|]*denied[^|]*Too dear\.\|.*\+two;/s);
  expect(folder.read("log")).toBe("two;$");
});

test("with interactive: false the call is denied", async () => {
  butler.model.play(relay);
  const task = await butler.run({ input: order("files__edit_file", adding("x")), interactive: false });
  expect(task).toMatchObject({
    status: "completed",
    output: expect.stringMatching(/denied.*nobody will answer/),
  });
  expect(folder.read("log")).toBe("$");
});

test("a denial holds though the settings no longer ask, and a request that expires is a denial", async () => {
  butler.model.play(relay);
  const { id, pending } = await butler.run(order("files__edit_file", adding("x")));
  const next: any = options({ answerWithin: "300ms" }, "never");
  next.toml.tools = { files__read_text_file: { approval: "always" } };
  await butler.restart(next);
  await answer(id, pending[0], { approved: false });
  expect((await ended(id)).output).toContain("denied");
  expect(folder.read("log")).toBe("$");

  const late = await butler.start(order("files__read_text_file", { path: folder.at("log") }));
  expect((await ended(late.id)).output).toMatch(/denied.*Nobody approved it in time/);
});
