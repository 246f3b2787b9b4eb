import { council } from "../../domain/council/schema";
import { useButler } from "../support/server";
import { meeting } from "./support";

const butler = useButler();

test("a meeting goes from an approved direction and panel to a verdict and its documents", async () => {
  butler.model.play(meeting());
  let task = await butler.post("/councils?wait=50", { topic: "A leave policy" });
  for (const about of ["direction", "panel"]) {
    expect(task).toMatchObject({
      kind: "council",
      status: "waiting",
      pending: [{ kind: "approval", details: { about } }],
    });
    task = await butler.post(`/tasks/${task.id}/answers?wait=50`, {
      requestId: task.pending[0].id,
      approved: true,
    });
  }

  expect(task).toMatchObject({
    status: "completed",
    output: expect.stringMatching(/Passed.*89[^]*# Leave policy/),
    usage: { modelCalls: 13 },
  });
  expect(council.parse(await butler.get(`/councils/${task.id}`))).toMatchObject({
    phase: "done",
    outcome: "passed",
    score: 89,
    stakes: "exploration",
    documents: ["minutes.md", "resolutions.md", "deliverable.md"],
  });
  expect(await butler.get(`/councils/${task.id}/documents/resolutions.md`)).toMatch(
    /−1: Objections O1[^]*Dissent[^]*> Costly/,
  );
});
