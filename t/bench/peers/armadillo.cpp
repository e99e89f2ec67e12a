// Armadillo on mixtures and codebooks: em, kmeans.
#include "matrices.hpp"

template <class Mixture> static void learn(Mixture &gmm, Model &model, const arma::mat &data, int steps)
{
    if (!gmm.learn(data, gmm.n_gaus(), arma::eucl_dist, arma::keep_existing, 0, steps, 1e-10, false))
        die("EM failed");
    scatter(model, &State::mean, gmm.means.memptr());
    for (size_t i = 0; i < gmm.n_gaus(); i++)
        model.states[i].start = gmm.hefts[i];
}

static void em_diagonal(Model &model, const arma::mat &data, int steps)
{
    arma::gmm_diag gmm;
    gmm.set_params(gather(model, &State::mean), gather(model, &State::var), starts_of(model).t());
    learn(gmm, model, data, steps);
    scatter(model, &State::var, gmm.dcovs.memptr());
}

static void em_full(Model &model, const arma::mat &data, int steps)
{
    arma::mat flat = gather(model, &State::cov);
    arma::cube covariances(flat.memptr(), data.n_rows, data.n_rows, flat.n_cols);
    arma::gmm_full gmm;
    gmm.set_params(gather(model, &State::mean), covariances, starts_of(model).t());
    learn(gmm, model, data, steps);
    scatter(model, &State::cov, gmm.fcovs.memptr());
}

static void kmeans(Model &model, const arma::mat &data, int steps)
{
    arma::mat means = gather(model, &State::mean);
    if (!arma::kmeans(means, data, means.n_cols, arma::keep_existing, steps, false))
        die("k-means failed");
    scatter(model, &State::mean, means.memptr());
}

int main(int argc, char **argv)
{
    Arguments args(argc, argv);
    Model model(args.model);
    Table<double> table(args.table);
    arma::mat data = view(table.data(), table.width, table.rows);
    Writer out;

    if (args.task == "em")
        (model.full() ? em_full : em_diagonal)(model, data, args.steps);
    else if (args.task == "kmeans")
        kmeans(model, data, args.steps);
    else
        die("no such task: " + args.task);
    model.write(out);
}
