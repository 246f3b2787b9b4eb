import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { parseAssistantFile } from "../../../server/assistant-files";
import { ask, delegate, say } from "../../support/model";
import { createPlace } from "../../support/process";
import { useButler } from "../../support/server";

const place = createPlace();
const butler = useButler({ env: { BUTLER_CONFIG: path.join(place.cwd, "butler.toml") } });
afterAll(() => place.close());

const usesOnce = (name: string) =>
  butler.model.play(({ agent, turn, news }) =>
    agent !== "butler" ? say("Report") : turn === 1 ? delegate(name, "Do it") : say(news[0]!),
  );

test("a new assistant serves the next task with its own prompt, style, tools and model, until it is deleted", async () => {
  await butler.post("/assistants", {
    name: "legal",
    description: "Reads contracts.",
    style: "analytical",
    prompt: "Cite the clause.",
    tools: [],
    model: "openai/law",
  });
  usesOnce("legal");

  expect((await butler.run("Go")).output).toBe("Report");
  const [first, { body, model }] = butler.model.calls as any;
  expect(first.body.messages[0].content).toContain("- legal: Reads contracts.");
  expect({ system: body.messages[0].content, tools: body.tools, model }).toEqual({
    system: expect.stringMatching(/five subtasks[^]*Cite the clause\.$/),
    tools: undefined,
    model: "law",
  });

  expect((await butler.request("DELETE", "/assistants/legal")).status).toBe(204);
  expect((await butler.run("Go")).output).toContain('no assistant "legal"');
});

test("a running task keeps the definitions that it started with", async () => {
  await butler.post("/assistants", { name: "scout", template: "research", prompt: "Old prompt" });
  butler.model.play({
    butler: [ask("Ready?"), delegate("scout", "Look"), say("Done")],
    scout: say("Report"),
  });
  const { id, pending } = await butler.run("Go");

  expect((await butler.request("PATCH", "/assistants/scout", { prompt: "New prompt" })).body).toMatchObject({
    style: "divergent",
    prompt: "New prompt",
  });
  await butler.request("DELETE", "/assistants/scout");
  await butler.post(`/tasks/${id}/answers?wait=30`, { requestId: pending[0]!.id, text: "Yes" });

  expect(butler.model.callsOf("scout")[0]!.body.messages[0].content).toContain("Old prompt");
});

test("a built-in can be changed and put back, and the Butler can't be touched", async () => {
  await butler.request("PATCH", "/assistants/code", { tier: "strong" });
  expect(await butler.get("/assistants/code")).toMatchObject({ tier: "strong", source: "system" });
  await butler.request("DELETE", "/assistants/code");
  expect(await butler.get("/assistants/code")).toMatchObject({ tier: "cheap", source: "built-in" });

  const tries = [
    ["DELETE", "/assistants/butler"],
    ["PATCH", "/assistants/butler", {}],
    ["POST", "/assistants", { name: "butler", description: "Mine" }],
    ["DELETE", "/assistants/code"],
  ] as const;
  for (const [method, route, body] of tries)
    expect(await butler.request(method, route, body)).toMatchObject({
      status: 409,
      body: { code: "read_only" },
    });
});

test("a file defines an assistant with no restart; a broken one leaves the last good, and stops a start", async () => {
  const file = path.join(place.cwd, "assistants", "chef.md");
  mkdirSync(path.dirname(file));
  writeFileSync(file, "---\ndescription: Plans meals.\n---\nUse what is in season.\n");
  usesOnce("chef");
  await butler.run("Go");
  expect(butler.model.callsOf("chef")[0]!.body.messages[0].content).toContain("Use what is in season.");

  writeFileSync(file, "---\ndescription: Plans meals.\nmodel: opnai/x\n---\nUse what is in season.\n");
  await butler.get("/assistants");
  expect(butler.logs.at(-1)).toMatchObject({ level: "warn", assistant: "chef", model: "opnai/x" });

  writeFileSync(file, "---\ndescription: Plans meals.\nstile: structured\n---\n");
  expect(await butler.get("/assistants/chef")).toMatchObject({
    source: "file",
    prompt: "Use what is in season.",
  });
  await butler.get("/assistants");
  expect(butler.logs.splice(0).filter(({ level }) => level === "error")).toMatchObject([
    { error: expect.stringContaining("stile: unknown key") },
  ]);
  await expect(butler.restart()).rejects.toThrow(/chef\.md: stile: unknown key$/);

  rmSync(file);
  await butler.restart();
  expect((await butler.request("GET", "/assistants/chef")).status).toBe(404);
});

const CLEAN =
  "---\ndescription: Plans meals.\ntools: [spawn_assistant, wait_for_agents]\n---\nUse what is in season.\n\n---\nBe brief.\n";
const parse = (text: string, file = "chef.md") => parseAssistantFile(file, Buffer.from(text));

test.each([
  ["saved on Windows", `\uFEFF${CLEAN.replaceAll("\n", "\r\n")}`],
  ["with a blank line first and spaces after the dashes", `\n${CLEAN.replace("---\n", "--- \n")}`],
  ["with its tools as a plain list", CLEAN.replace(/\[(.*)]/, "$1")],
  ["with a key left empty", CLEAN.replace("tools:", "model:\ntools:")],
])("a file %s reads the same", (_name, text) => {
  expect(parse(text, "Chef.MD")).toEqual(parse(CLEAN));
  expect(parse(text)).toMatchObject({
    name: "chef",
    tools: ["spawn_assistant", "wait_for_agents"],
    prompt: "Use what is in season.\n\n---\nBe brief.",
  });
});

test.each([
  ["Just a prompt", "front matter"],
  ["---\ndescription: Meals: all of them\n---\n", "line 2"],
  ["---\nname: butler\ndescription: x\n---\n", "Butler can't be replaced"],
  ["---\ndescription:\u00A0Meals\n---\n", "non-breaking space"],
  ["---\ndescription：Meals\n---\n", "full-width punctuation"],
  ["---\ndescription: Meals\0\n---\n", "NUL"],
  ["---\n---\nA prompt", "description: is required"],
])("the file %j is refused with its cause", (text, cause) => {
  expect(() => parse(text)).toThrow(cause);
});
