"""Message passing on batches of small molecular graphs, with no graph library."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import nn

ATOM_FEATURES = 7
BOND_FEATURES = 3
TARGETS = 2


class Graph(NamedTuple):
    x: torch.Tensor
    edge_index: torch.Tensor
    edge_attr: torch.Tensor
    y: torch.Tensor


def ring_molecule(n_atoms):
    src = torch.arange(n_atoms)
    forward = torch.stack([src, (src + 1) % n_atoms])
    edge_index = torch.cat([forward, forward.flip(0)], dim=1)
    bonds = torch.randn(n_atoms, BOND_FEATURES).repeat(2, 1)
    return Graph(torch.randn(n_atoms, ATOM_FEATURES), edge_index, bonds, torch.randn(TARGETS))


def collate(graphs):
    edges, owner, offset = [], [], 0
    for i, g in enumerate(graphs):
        edges.append(g.edge_index + offset)
        owner.append(torch.full((g.x.size(0),), i))
        offset += g.x.size(0)
    merged = Graph(
        x=torch.cat([g.x for g in graphs]),
        edge_index=torch.cat(edges, dim=1),
        edge_attr=torch.cat([g.edge_attr for g in graphs], dim=0),
        y=torch.stack([g.y for g in graphs]),
    )
    return merged, torch.cat(owner)


def scatter(values, index, size, mean=False):
    out = values.new_zeros((size,) + values.shape[1:]).index_add(0, index, values)
    if mean:
        counts = torch.bincount(index, minlength=size).clamp(min=1)
        out = out / counts.unsqueeze(-1)
    return out


class MessagePassing(nn.Module):
    def forward(self, h, edge_index, edge_attr):
        src, dst = edge_index
        messages = self.message(h[src], h[dst], edge_attr, dst, h.size(0))
        return self.update(h, scatter(messages, dst, h.size(0)))

    def message(self, h_src, h_dst, edge_attr, dst, n):
        raise NotImplementedError

    def update(self, h, incoming):
        return F.elu(h + incoming)


class EdgeConditioned(MessagePassing):
    def __init__(self, hidden, edge_dim):
        super().__init__()
        self.hidden = hidden
        self.kernel = nn.Linear(edge_dim, hidden * hidden)
        self.gru = nn.GRUCell(hidden, hidden)

    def message(self, h_src, h_dst, edge_attr, dst, n):
        weight = self.kernel(edge_attr).view(-1, self.hidden, self.hidden)
        return torch.matmul(h_src.unsqueeze(1), weight).squeeze(1)

    def update(self, h, incoming):
        return self.gru(incoming, h)


class GraphAttention(MessagePassing):
    def __init__(self, hidden, edge_dim, heads=3):
        super().__init__()
        self.heads, self.per_head = heads, hidden // heads
        self.mix = nn.Linear(2 * hidden + edge_dim, hidden)
        self.value = nn.Linear(hidden, hidden)
        self.att = nn.Parameter(torch.randn(1, heads, self.per_head) * 0.1)

    def message(self, h_src, h_dst, edge_attr, dst, n):
        z = F.leaky_relu(self.mix(torch.cat([h_src, h_dst, edge_attr], dim=-1)), 0.2)
        score = (z.view(-1, self.heads, self.per_head) * self.att).sum(dim=-1).exp()
        alpha = score / scatter(score, dst, n)[dst]
        v = self.value(h_src).view(-1, self.heads, self.per_head)
        return (alpha.unsqueeze(-1) * v).flatten(1)


class PropertyPredictor(nn.Module):
    def __init__(self, hidden=12, kinds=("edge", "attention")):
        super().__init__()
        registry = {"edge": EdgeConditioned, "attention": GraphAttention}
        self.encoder = nn.Linear(ATOM_FEATURES, hidden)
        self.convs = nn.ModuleList([registry[kind](hidden, BOND_FEATURES) for kind in kinds])
        self.norm = nn.BatchNorm1d(hidden)
        self.readout = nn.Linear(hidden * (len(kinds) + 1), TARGETS)

    def forward(self, graph, owner, n_graphs):
        states = [self.norm(self.encoder(graph.x))]
        for conv in self.convs:
            states.append(conv(states[-1], graph.edge_index, graph.edge_attr))
        pooled = scatter(torch.cat(states, dim=1), owner, n_graphs, mean=True)
        return self.readout(pooled), states[-1]


def dirichlet_energy(h, edge_index):
    n = h.shape[0]
    adjacency = torch.zeros(n, n)
    adjacency[edge_index[0], edge_index[1]] = 1.0
    laplacian = torch.diag(adjacency.sum(1)) - adjacency
    return torch.trace(h.T @ laplacian @ h) / n


def main():
    torch.manual_seed(0)
    molecules = [ring_molecule(n) for n in (5, 6, 8, 4, 6)]
    batch, owner = collate(molecules)
    model = PropertyPredictor()
    opt = torch.optim.SGD(model.parameters(), lr=0.01)
    for epoch in range(2):
        pred, nodes = model(batch, owner, len(molecules))
        loss = F.l1_loss(pred, batch.y) + 1e-3 * dirichlet_energy(nodes, batch.edge_index)
        opt.zero_grad()
        loss.backward()
        opt.step()
        mae = (pred - batch.y).abs().mean(dim=0)
        print(epoch, mae.tolist())


if __name__ == "__main__":
    main()
