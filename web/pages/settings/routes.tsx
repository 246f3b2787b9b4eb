import { Badge, NativeSelect, Textarea, TextInput } from "@mantine/core";
import { type ReactNode, useState } from "react";
import type { Assistant, Tier } from "../../../domain/agent/assistants";
import type { NewRoute, StoredRoute } from "../../../domain/models/routing";
import { FormDialog } from "../../components/form";
import { Listing } from "../../components/listing";
import { Problem } from "../../components/page";
import { useGet, useIsAdmin, useList, useSend } from "../../lib/api";
import { optionsOf, useFields } from "../../lib/use-fields";
import { useModelSettings } from "./model-settings";
import { linesOf, Row, SCOPES, Section, TIERS } from "./parts";

const nameOf = ({ tier, assistant = "" }: StoredRoute): string => (tier ? TIERS[tier] : assistant);

export function ModelRoutes(): ReactNode {
  const isAdmin = useIsAdmin();
  const mayChange = ({ scope }: StoredRoute): boolean => isAdmin || scope === "user";
  const problem = useGet<{ problem?: string }>("/routes").data?.problem;
  const [form, setForm] = useState<{ route?: StoredRoute }>();
  return (
    <Section
      title="Routes"
      about="Which model serves a tier or an assistant. Your own routes win over shared ones."
      add={{ label: "Add route", onClick: () => setForm({}) }}
    >
      <Problem>{problem}</Problem>
      <Listing<StoredRoute> path="/routes" empty="No routes, so every agent uses the first provider's model.">
        {(route) => (
          <Row
            key={route.id}
            name={nameOf(route)}
            badges={route.scope === "system" && <Badge variant="default">shared</Badge>}
            detail={[route.model, ...route.fallbacks].join(", then ")}
            what={`the route of ${nameOf(route)}`}
            onEdit={mayChange(route) && (() => setForm({ route }))}
            deletion={
              mayChange(route) && {
                path: `/routes/${route.id}`,
                consequence: "New tasks use the next route that matches, or the first provider's model.",
              }
            }
          />
        )}
      </Listing>
      {form && <RouteForm route={form.route} onClose={() => setForm(undefined)} />}
    </Section>
  );
}

function RouteForm({ route, onClose }: { route?: StoredRoute; onClose: () => void }): ReactNode {
  const isAdmin = useIsAdmin();
  const assistants = useList<Assistant>("/assistants").items ?? [];
  const send = useSend<NewRoute, StoredRoute>("POST", "/routes");
  const { values, bind } = useFields(
    {
      assistant: route?.assistant ?? `tier:${route?.tier ?? "strong"}`,
      model: route?.model ?? "",
      fallbacks: route?.fallbacks.join("\n") ?? "",
      scope: route?.scope ?? "user",
    },
    send,
  );
  const { settings, inputs } = useModelSettings(route?.settings, send);
  const tier = values.assistant.split(":")[1] as Tier | undefined;
  const body: NewRoute = {
    ...(tier ? { tier } : { assistant: values.assistant }),
    model: values.model.trim(),
    fallbacks: linesOf(values.fallbacks),
    settings,
    scope: values.scope as NewRoute["scope"],
  };
  return (
    <FormDialog
      title={route ? `Edit the route of ${nameOf(route)}` : "Add a route"}
      send={send}
      body={body}
      onClose={onClose}
    >
      {!route && (
        <NativeSelect
          label="For"
          description="This replaces an earlier route for the same."
          data-autofocus
          data={[
            {
              group: "Tiers",
              items: optionsOf(TIERS).map(({ value, label }) => ({ value: `tier:${value}`, label })),
            },
            { group: "Assistants", items: assistants.map(({ name }) => name) },
          ]}
          {...bind("assistant")}
        />
      )}
      <TextInput label="Model" placeholder="provider/model" {...bind("model")} />
      <Textarea
        label="Fallbacks"
        description="One a line. Tried in order while the one before is down."
        {...bind("fallbacks")}
      />
      {inputs}
      {isAdmin && !route && <NativeSelect label="Applies to" data={optionsOf(SCOPES)} {...bind("scope")} />}
    </FormDialog>
  );
}
