// Runs `anyarray lsp` in the project's environment, where it finds the project's packages.

const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

const documentSelector = ["file", "untitled", "vscode-notebook-cell"].map((scheme) => ({
  language: "python",
  scheme,
}));

let client;
let restarting = Promise.resolve();

async function activate(context) {
  const outputChannel = vscode.window.createOutputChannel("anyarray", { log: true });
  const environments = pythonEnvironments().catch((error) => {
    outputChannel.warn(`The Python extension did not start: ${error}`);
  });

  async function start() {
    await deactivate();
    const command = await server(environments);
    client = new LanguageClient("anyarray", command, { documentSelector, outputChannel });
    await client.start();
  }

  function restart() {
    restarting = restarting.then(start).catch((error) => {
      vscode.window.showErrorMessage(
        `anyarray did not start (${error?.message ?? error}). ` +
          "Run `pip install 'anyarray[lsp]'` in the project's environment, or set `anyarray.interpreter`.",
      );
    });
  }

  context.subscriptions.push(
    outputChannel,
    vscode.commands.registerCommand("anyarray.restart", restart),
    vscode.workspace.onDidChangeConfiguration((event) => {
      if (event.affectsConfiguration("anyarray.interpreter")) restart();
    }),
  );
  environments.then((found) => {
    if (found) context.subscriptions.push(found.onDidChangeActiveEnvironmentPath(restart));
  });
  restart();
}

async function pythonEnvironments() {
  return (await vscode.extensions.getExtension("ms-python.python")?.activate())?.environments;
}

async function server(environments) {
  const interpreter = namedInterpreter() || (await selectedInterpreter(await environments));
  // Without -P, Python would import the project's own `json.py` or `types.py`, and so run it.
  return interpreter
    ? { command: interpreter, args: ["-P", "-m", "anyarray", "lsp"] }
    : { command: "anyarray", args: ["lsp"] };
}

function namedInterpreter() {
  const setting = vscode.workspace.getConfiguration("anyarray").get("interpreter");
  const folder = vscode.workspace.workspaceFolders?.[0]?.uri.fsPath;
  return setting?.replaceAll("${workspaceFolder}", (variable) => folder ?? variable);
}

async function selectedInterpreter(environments) {
  if (!environments) return undefined;
  const selected = environments.getActiveEnvironmentPath(vscode.workspace.workspaceFolders?.[0]);
  return (await environments.resolveEnvironment(selected))?.executable.uri?.fsPath;
}

async function deactivate() {
  if (client?.isRunning()) await client.stop();
}

module.exports = { activate, deactivate };
