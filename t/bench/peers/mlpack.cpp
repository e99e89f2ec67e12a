// mlpack: forward, viterbi, posterior, kmeans. Its Baum-Welch cannot be held
// to a number of steps.
#include <mlpack/core.hpp>
#include <mlpack/methods/gmm.hpp>
#include <mlpack/methods/hmm.hpp>
#include <mlpack/methods/kmeans.hpp>

#include "matrices.hpp"

using Rows = Table<double>;
using Gaussian = mlpack::DiagonalGaussianDistribution<>;

static mlpack::DiscreteDistribution<> categorical(const State &s)
{
    return mlpack::DiscreteDistribution<>(std::vector<arma::vec>{arma::vec(s.emit)});
}

static Gaussian gaussian(const State &s)
{
    return Gaussian(arma::vec(s.mean[0]), arma::vec(s.var[0]));
}

static mlpack::DiagonalGMM mixture(const State &s)
{
    std::vector<Gaussian> components;
    for (size_t m = 0; m < s.mean.size(); m++)
        components.emplace_back(arma::vec(s.mean[m]), arma::vec(s.var[m]));
    return mlpack::DiagonalGMM(components, arma::vec(s.weight));
}

template <class Emission>
static mlpack::HMM<Emission> to_mlpack(const Model &model, Emission (*convert)(const State &))
{
    size_t n = model.states.size();
    arma::mat trans(n, n, arma::fill::zeros);
    std::vector<Emission> emissions;
    for (size_t i = 0; i < n; i++) {
        const State &s = model.states[i];
        for (size_t k = 0; k < s.to.size(); k++)
            trans(s.to[k], i) = s.trans[k];
        emissions.push_back(convert(s));
    }
    return mlpack::HMM<Emission>(starts_of(model), trans, emissions);
}

template <class Hmm>
static void infer(const std::string &task, const Hmm &hmm, const Rows &table, Writer &out)
{
    auto sequence = [&](size_t s) { return view(table.sequence(s), table.width, table.length(s)); };

    if (task == "forward") {
        write_score_header(out);
        for (size_t s = 0; s < table.sequences(); s++)
            write_score(out, s, table.length(s), hmm.LogLikelihood(sequence(s)));
    } else if (task == "viterbi") {
        arma::Row<size_t> path;
        out.text("state").end_row();
        for (size_t s = 0; s < table.sequences(); s++) {
            hmm.Predict(sequence(s), path);
            for (size_t state : path)
                out.state(state).end_row();
        }
    } else if (task == "posterior") {
        arma::mat p;
        write_posterior_header(out, hmm.Initial().n_elem);
        for (size_t s = 0; s < table.sequences(); s++) {
            hmm.Estimate(sequence(s), p);
            for (size_t t = 0; t < p.n_cols; t++)
                write_posterior(out, p.colptr(t), p.n_rows);
        }
    } else {
        die("no such task: " + task);
    }
}

static void kmeans(Model &model, const Rows &table, int steps, Writer &out)
{
    using Hamerly = mlpack::KMeans<mlpack::EuclideanDistance, mlpack::SampleInitialization,
                                   mlpack::AllowEmptyClusters, mlpack::HamerlyKMeans>;
    arma::mat means = gather(model, &State::mean);
    Hamerly(steps).Cluster(view(table.data(), table.width, table.rows), means.n_cols, means, true);
    scatter(model, &State::mean, means.memptr());
    model.write(out);
}

int main(int argc, char **argv)
{
    Arguments args(argc, argv);
    Model model(args.model);
    Rows table(args.table);
    Writer out;

    if (args.task == "kmeans")
        kmeans(model, table, args.steps, out);
    else if (model.categorical())
        infer(args.task, to_mlpack(model, categorical), table, out);
    else if (model.states[0].mean.size() == 1)
        infer(args.task, to_mlpack(model, gaussian), table, out);
    else
        infer(args.task, to_mlpack(model, mixture), table, out);
}
