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
  const python = await vscode.extensions.getExtension("ms-python.python")?.activate();
  const outputChannel = vscode.window.createOutputChannel("anyarray", { log: true });

  async function start() {
    await deactivate();
    client = new LanguageClient("anyarray", await server(python), { documentSelector, outputChannel });
    await client.start();
  }

  function restart() {
    restarting = restarting.then(start).catch(() => {
      vscode.window.showErrorMessage(
        "anyarray did not start. Run `pip install 'anyarray[lsp]'` in the project's environment, " +
          "or set `anyarray.interpreter`.",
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
  if (python) context.subscriptions.push(python.environments.onDidChangeActiveEnvironmentPath(restart));
  restart();
}

async function server(python) {
  const interpreter =
    vscode.workspace.getConfiguration("anyarray").get("interpreter") ||
    (python && (await selectedInterpreter(python.environments)));
  // Without -P, Python would import the project's own `json.py` or `types.py`, and so run it.
  return interpreter
    ? { command: interpreter, args: ["-P", "-m", "anyarray", "lsp"] }
    : { command: "anyarray", args: ["lsp"] };
}

async function selectedInterpreter(environments) {
  const selected = environments.getActiveEnvironmentPath(vscode.workspace.workspaceFolders?.[0]);
  return (await environments.resolveEnvironment(selected))?.executable.uri?.fsPath;
}

async function deactivate() {
  if (client?.isRunning()) await client.stop();
}

module.exports = { activate, deactivate };
