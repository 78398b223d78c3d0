"""Double dueling DQN with prioritised replay, on a toy vectorised environment."""

import copy

import numpy as np
import torch
import torch.nn as nn


class DriftEnv:
    """Every action nudges the state in a fixed direction. Staying near the origin pays."""

    def __init__(self, num_envs, obs_dim, n_actions, seed=0):
        self.rng = np.random.default_rng(seed)
        self.num_envs, self.obs_dim = num_envs, obs_dim
        self.dynamics = 0.95 * np.eye(obs_dim)
        self.pushes = self.rng.normal(size=(n_actions, obs_dim))
        self.state = None

    def reset(self):
        self.state = self.rng.normal(size=(self.num_envs, self.obs_dim))
        return self.state.astype(np.float32)

    def step(self, actions):
        moved = self.state @ self.dynamics + 0.3 * self.pushes[actions]
        distance = np.linalg.norm(moved, axis=1)
        done = distance > 3.0
        self.state = np.where(done[:, None], 0.0, moved)
        return self.state.astype(np.float32), -distance, done


class ReplayBuffer:
    def __init__(self, capacity, obs_dim, alpha=0.6):
        self.obs = np.zeros((capacity, obs_dim), dtype=np.float32)
        self.next_obs = np.zeros_like(self.obs)
        self.actions = np.zeros(capacity, dtype=np.int64)
        self.rewards = np.zeros(capacity, dtype=np.float32)
        self.dones = np.zeros(capacity, dtype=np.float32)
        self.priority = np.ones(capacity)
        self.capacity, self.alpha = capacity, alpha
        self.ptr = self.count = 0

    def __len__(self):
        return self.count

    def add(self, obs, actions, rewards, next_obs, dones):
        slots = (self.ptr + np.arange(obs.shape[0])) % self.capacity
        self.obs[slots] = obs
        self.next_obs[slots] = next_obs
        self.actions[slots] = actions
        self.rewards[slots] = rewards
        self.dones[slots] = dones
        self.priority[slots] = self.priority.max()
        self.ptr = (self.ptr + len(slots)) % self.capacity
        self.count = min(self.count + len(slots), self.capacity)

    def sample(self, batch_size, rng, beta=0.4):
        p = self.priority[: self.count] ** self.alpha
        p /= p.sum()
        idx = rng.choice(self.count, size=batch_size, p=p)
        weights = (self.count * p[idx]) ** -beta
        fields = ("obs", "actions", "rewards", "next_obs", "dones")
        batch = {name: torch.from_numpy(getattr(self, name)[idx]) for name in fields}
        return batch, idx, torch.as_tensor(weights / weights.max(), dtype=torch.float32)


def mlp(sizes, activation=nn.ReLU):
    layers = []
    for n_in, n_out in zip(sizes[:-1], sizes[1:]):
        layers.extend([nn.Linear(n_in, n_out), activation()])
    return nn.Sequential(*layers)


class DuelingNet(nn.Module):
    def __init__(self, obs_dim, n_actions, hidden):
        super().__init__()
        self.trunk = mlp([obs_dim, *hidden])
        self.value = nn.Linear(hidden[-1], 1)
        self.advantage = nn.Linear(hidden[-1], n_actions)

    def forward(self, obs):
        z = self.trunk(obs)
        adv = self.advantage(z)
        return self.value(z) + adv - adv.mean(dim=1, keepdim=True)


class Agent:
    def __init__(self, config):
        self.config = config
        self.rng = np.random.default_rng(1)
        self.online = DuelingNet(config["obs_dim"], config["n_actions"], config["hidden"])
        self.target = copy.deepcopy(self.online)
        self.opt = torch.optim.RMSprop(self.online.parameters(), lr=1e-3)

    def act(self, obs, epsilon=0.2):
        with torch.no_grad():
            greedy = self.online(torch.from_numpy(obs)).argmax(dim=1).numpy()
        explore = self.rng.random(len(obs)) < epsilon
        return np.where(explore, self.rng.integers(self.config["n_actions"], size=len(obs)), greedy)

    def learn(self, buffer, tau=0.05):
        batch, idx, weights = buffer.sample(self.config["batch_size"], self.rng)
        q = self.online(batch["obs"]).gather(1, batch["actions"].unsqueeze(1)).squeeze(1)
        with torch.no_grad():
            best = self.online(batch["next_obs"]).argmax(dim=1, keepdim=True)
            bootstrap = self.target(batch["next_obs"]).gather(1, best).squeeze(-1)
            target = batch["rewards"] + self.config["gamma"] * (1 - batch["dones"]) * bootstrap
        td = q - target
        loss = (weights * td.pow(2)).mean()
        self.opt.zero_grad()
        loss.backward()
        self.opt.step()
        buffer.priority[idx] = td.detach().abs().numpy() + 1e-3
        for slow, fast in zip(self.target.parameters(), self.online.parameters()):
            slow.data.lerp_(fast.data, tau)
        return loss.item()


def main():
    torch.manual_seed(0)
    config = dict(obs_dim=6, n_actions=4, hidden=(16, 11), batch_size=7, gamma=0.97)
    num_envs, horizon = 3, 5
    env = DriftEnv(num_envs, config["obs_dim"], config["n_actions"])
    agent, buffer = Agent(config), ReplayBuffer(13, config["obs_dim"])
    obs, history = env.reset(), []
    for step in range(horizon):
        actions = agent.act(obs)
        next_obs, rewards, dones = env.step(actions)
        buffer.add(obs, actions, rewards, next_obs, dones)
        history.append(rewards)
        obs = next_obs
        if len(buffer) >= config["batch_size"]:
            print(step, agent.learn(buffer))
    discounts = config["gamma"] ** np.arange(horizon)
    print("returns", discounts @ np.stack(history))


if __name__ == "__main__":
    main()
