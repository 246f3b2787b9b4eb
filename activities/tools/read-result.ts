import { z } from "zod";
import { findWholeResult } from "../../db/queries/steps";
import { PAGE_CHARS, READ_RESULT } from "../../domain/agent/transcript";
import { builtIn, ToolError } from "./tool";

export const readResult = builtIn({
  name: READ_RESULT,
  description: "Reads more of a paged result",
  input: z.object({ id: z.coerce.string(), page: z.int().min(1) }),
  async run({ id, page }, { deps, agent }) {
    const whole = await findWholeResult(deps.db, agent.id, id);
    if (whole === undefined) throw new ToolError("You have no result or report with that id.");
    const pages = Math.ceil(whole.length / PAGE_CHARS);
    if (page > pages) throw new ToolError(`It has only ${pages} pages.`);
    return `${whole.slice((page - 1) * PAGE_CHARS, page * PAGE_CHARS)}\n[page ${page} of ${pages}]`;
  },
});
