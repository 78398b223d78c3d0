"""Class-conditional DCGAN with a minibatch standard deviation feature."""

import torch
import torch.nn as nn

HPARAMS = {"nz": 10, "ngf": 6, "ndf": 7, "nc": 3, "classes": 9, "image_size": 16, "lr": 2e-4}


def weights_init(m):
    if isinstance(m, (nn.Conv2d, nn.ConvTranspose2d)):
        nn.init.normal_(m.weight, 0.0, 0.02)


def up_block(c_in, c_out, stride=2, padding=1):
    return [
        nn.ConvTranspose2d(c_in, c_out, 4, stride, padding, bias=False),
        nn.BatchNorm2d(c_out),
        nn.ReLU(True),
    ]


class Generator(nn.Module):
    def __init__(self, nz, ngf, nc, classes, **unused):
        super().__init__()
        self.label_emb = nn.Embedding(classes, 5)
        self.main = nn.Sequential(
            *up_block(nz + 5, ngf * 2, stride=1, padding=0),
            *up_block(ngf * 2, ngf),
            nn.ConvTranspose2d(ngf, nc, kernel_size=4, stride=2, padding=1),
            nn.Tanh(),
        )

    def forward(self, z, labels):
        code = torch.cat([z, self.label_emb(labels)], dim=1)
        return self.main(code[:, :, None, None])


class Discriminator(nn.Module):
    def __init__(self, ndf, nc, classes, image_size, **unused):
        super().__init__()
        self.label_map = nn.Embedding(classes, image_size * image_size)
        layers = []
        channels = nc + 1
        for i, width in enumerate([ndf, ndf * 2]):
            layers.append(nn.Conv2d(channels, width, kernel_size=4, stride=2, padding=1))
            if i > 0:
                layers.append(nn.BatchNorm2d(width))
            layers.append(nn.LeakyReLU(0.2))
            channels = width
        self.features = nn.Sequential(*layers)
        self.score = nn.Linear((channels + 1) * (image_size // 4) ** 2, 1)

    def forward(self, images, labels):
        n, _, h, w = images.shape
        plane = self.label_map(labels).view(n, 1, h, w)
        feats = self.features(torch.cat((images, plane), 1))
        spread = feats.std(dim=0, keepdim=True).mean(dim=1, keepdim=True)
        feats = torch.cat([feats, spread.repeat(n, 1, 1, 1)], dim=1)
        return self.score(feats.view(n, -1)).squeeze(1)


def make_grid(images, ncol):
    n, c, h, w = images.shape
    rows = n // ncol
    grid = images.view(rows, ncol, c, h, w).permute(0, 3, 1, 4, 2)
    return grid.reshape(rows * h, ncol * w, c)


def interpolate(a, b, steps):
    t = torch.linspace(0, 1, steps).unsqueeze(1)
    return (1 - t) * a + t * b


def train_step(netG, netD, optG, optD, real, labels):
    criterion = nn.BCEWithLogitsLoss()
    b_size = real.size(0)
    ones, zeros = torch.ones(b_size), torch.zeros(b_size)
    fake = netG(torch.randn(b_size, HPARAMS["nz"]), labels)

    optD.zero_grad()
    errD = criterion(netD(real, labels), ones * 0.9)
    errD += criterion(netD(fake.detach(), labels), zeros)
    errD.backward()
    optD.step()

    optG.zero_grad()
    errG = criterion(netD(fake, labels), ones)
    errG.backward()
    optG.step()
    return errD.item(), errG.item()


def main():
    torch.manual_seed(1)
    netG, netD = Generator(**HPARAMS), Discriminator(**HPARAMS)
    for net in (netG, netD):
        net.apply(weights_init)
    optG = torch.optim.Adam(netG.parameters(), lr=HPARAMS["lr"], betas=(0.5, 0.999))
    optD = torch.optim.Adam(netD.parameters(), lr=HPARAMS["lr"], betas=(0.5, 0.999))
    size = HPARAMS["image_size"]
    data = torch.rand(22, size, size, HPARAMS["nc"]).permute(0, 3, 1, 2).contiguous() * 2 - 1
    targets = torch.randint(HPARAMS["classes"], (22,))
    for start in range(0, len(data), 11):
        real, labels = data[start : start + 11], targets[start : start + 11]
        print(train_step(netG, netD, optG, optD, real, labels))

    netG.eval()
    with torch.no_grad():
        ends = torch.randn(2, HPARAMS["nz"])
        walk = interpolate(ends[0], ends[1], steps=8)
        sheet = make_grid(netG(walk, torch.zeros(8, dtype=torch.long)), ncol=4)
    gray = sheet @ torch.tensor([0.299, 0.587, 0.114])
    print(gray.shape)


if __name__ == "__main__":
    main()
