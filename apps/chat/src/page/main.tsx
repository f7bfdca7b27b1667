import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { App } from "./app.js";
import { startSession } from "./session.js";

const session = await startSession();

createRoot(document.getElementById("app") as HTMLElement).render(
  <StrictMode>
    <App session={session} />
  </StrictMode>,
);
