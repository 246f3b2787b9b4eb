/** How the Butler is told of its assistants and their tools. Every call pays for it, so it names few. */

const MAX_NAMED = 8;

interface Member {
  name: string;
  description: string;
  tools: string[];
}

/** Where there are many, an MCP server's tools go by their prefix. */
export function nameBriefly(tools: string[]): string {
  const names =
    tools.length > MAX_NAMED ? [...new Set(tools.map((name) => name.replace(/__.*/, "__*")))] : tools;
  const more = names.length - MAX_NAMED;
  return names.slice(0, MAX_NAMED).join(", ") + (more > 0 ? ` and ${more} more` : "");
}

function noteTools(tools: string[], shared: string[]): string {
  if (!shared.every((name) => tools.includes(name)))
    return tools.length > 0 ? ` Has only ${nameBriefly(tools)}` : " Has no tools";
  const extra = tools.filter((name) => !shared.includes(name));
  return extra.length > 0 ? ` Also has ${nameBriefly(extra)}` : "";
}

/** `shared` tools are named once for all. `unnamed` ones say nothing of what an assistant is good for. */
export function describeTeam(members: Member[], shared: string[], unnamed: string[]): string {
  const named = (tools: string[]): string[] => tools.filter((name) => !unnamed.includes(name));
  return [
    `They have ${nameBriefly(named(shared)) || "no tools"}:`,
    ...members.map(
      ({ name, description, tools }) => `- ${name}: ${description}${noteTools(named(tools), named(shared))}`,
    ),
  ].join("\n");
}
