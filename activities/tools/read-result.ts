import { z } from "zod";
import { findWholeResult } from "../../db/steps";
import { PAGE_CHARS, READ_RESULT } from "../../domain/transcript";
import { builtIn, ToolError } from "./tool";

export const readResult = builtIn({
  name: READ_RESULT,
  description: "Reads a further page of a result or a report that was too long to show at once.",
  input: z.object({
    id: z.coerce.string().describe("As the note at the end of its first page gives it."),
    page: z.int().min(1),
  }),
  async run({ id, page }, { deps, agent }) {
    const whole = await findWholeResult(deps.db, agent.id, id);
    if (whole === undefined) throw new ToolError("You have no result or report with that id.");
    const pages = Math.ceil(whole.length / PAGE_CHARS);
    if (page > pages) throw new ToolError(`It has only ${pages} pages.`);
    return `${whole.slice((page - 1) * PAGE_CHARS, page * PAGE_CHARS)}\n[page ${page} of ${pages}]`;
  },
});
